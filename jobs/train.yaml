# The fusion CNN on 8 GPUs, on the rows of regenerate.yaml. Finished stages are skipped.
#
#   raybody submit jobs/train.yaml --address URL --out s3://my-bucket/runs/large
extends: regenerate.yaml

model:
  name: fusion

train:
  workers: 8
  gpus: 1
  batch: 8192 # over all workers: 1,024 each, which fills a GPU and steadies its batch norm
  learning_rate: 2.0e-3
  epochs: 4
  memory_gb: 8 # of each GPU; the other rows stream from the bucket
  checkpoint_seconds: 120 # the most work that a lost node costs
