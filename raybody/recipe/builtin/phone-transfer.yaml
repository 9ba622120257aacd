# `transfer`, for a model that is to go on working on real photos.
extends: phone
augment:
  neighbours: 40
  spread: 1.0
dataset:
  samples: 100000
train:
  epochs: 5
  batch: 256
  learning_rate: 1.0e-3
