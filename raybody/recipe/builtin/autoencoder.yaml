# Thota, Suh, Zhou and Lukowicz: an auto-encoder, then kernel ridge regression. It needs the `autoencoder` extra.
extends: studio
capture:
  weight_error_kg: 0
dataset:
  samples: 8000
model:
  name: autoencoder
train:
  epochs: 50
  batch: 32
  learning_rate: 1.0e-4
  schedule: constant
  weight_decay: 0
