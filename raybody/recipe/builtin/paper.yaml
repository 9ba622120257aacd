# Liu, Liu, Yang and Wang: 3D human modelling from orthogonal silhouettes.
extends: studio
space:
  variance: 0.97
augment:
  method: refinement
dataset:
  samples: null
  held_out_views: 1
  renderer: egl
model:
  name: fusion
  standardise: false
train:
  epochs: 500
  batch: 128
  learning_rate: 1.0e-5
  schedule: constant
  weight_decay: 0
  loss: squared
  mixed_precision: false
