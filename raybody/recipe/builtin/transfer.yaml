# The transfer of Liu et al., for a few dozen scans: a denser refinement, then `raybody finetune`.
augment:
  method: refinement
  gap: 1.2
  between: 3
dataset:
  samples: null
train:
  epochs: 200
  batch: 64
  learning_rate: 1.0e-3
