# For a scheduler to run each month; see cluster/. With no new scans and no change here, it does nothing.
#
#   raybody retrain jobs/retrain-monthly.yaml --registry s3://my-bucket/registry
#   raybody submit jobs/retrain-monthly.yaml --stage retrain --address URL --out s3://my-bucket/registry
extends: phone

bodies:
  source: s3://my-bucket/scans # add and remove files here, and keep each person's file name

dataset:
  samples: 5000000
  held_out_views: 8 # more pictures of each person make the comparison steadier
  renderer: egl
  workers: 8
  gpus: 0.25

train:
  gpus: 1
  batch: 1024
  epochs: 8
  memory_gb: 10

# people:
#   table: s3://my-bucket/people/customers.csv # candidates are then tuned, and judged, on real people

retrain:
  tolerance: 0.05 # a candidate whose error is over 5% above the best version's is rejected
