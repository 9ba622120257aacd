# The default of `raybody train --photos`.
train:
  epochs: 5
  batch: 8
  learning_rate: 1.0e-3
