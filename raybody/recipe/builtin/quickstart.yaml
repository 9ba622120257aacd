# From the starter bodies to a useful model in a few minutes on two cores.
extends: phone
dataset:
  samples: 100000
  held_out_views: 2
train:
  epochs: 8
  batch: 256
