# The default of `raybody finetune --people`.
train:
  epochs: 4
  batch: 128
  learning_rate: 5.0e-4
  weight_decay: 0
