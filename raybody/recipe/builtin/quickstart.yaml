# From the starter bodies to a useful model in a few minutes on two cores.
extends: studio
dataset:
  samples: 100000
train:
  epochs: 6
  batch: 256
