# The default of `raybody finetune --people`.
train:
  epochs: 3
  batch: 128
  learning_rate: 3.0e-4
  weight_decay: 0
