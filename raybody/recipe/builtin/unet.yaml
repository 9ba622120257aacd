# The default of `raybody train --photos`.
train:
  epochs: 20
  batch: 8
  learning_rate: 3.0e-3
