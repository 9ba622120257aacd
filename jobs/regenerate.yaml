# 50 million rows (110 GB), drawn by EGL actors on GPUs.
#
#   raybody submit jobs/regenerate.yaml --stage space    --address URL --out s3://my-bucket/runs/large
#   raybody submit jobs/regenerate.yaml --stage generate --address URL --out s3://my-bucket/runs/large
extends: studio

bodies:
  source: s3://my-bucket/scans # registered meshes; each file's stem is a person's id

dataset:
  samples: 50000000 # raise it later for the same folder, and only the new rows are drawn
  renderer: egl # on compute cards such as the H100, `kernel` is many times faster
  # A cluster that is scaled to zero has no GPUs to count, so say what to ask for.
  workers: 32
  gpus: 0.25 # four actors to a GPU: one draws while the others trace and upload
