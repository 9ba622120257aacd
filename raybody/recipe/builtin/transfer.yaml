# For a few dozen scans in the clean capture, and the default of `raybody finetune --data`.
extends: studio
augment:
  neighbours: 40 # among so few people, everyone
  spread: 1.0
dataset:
  samples: 20000
train:
  epochs: 5
  batch: 128
  learning_rate: 1.0e-3
