# The transfer of Liu et al.: a denser refinement of a few dozen scans, then `raybody finetune`.
extends: paper
augment:
  gap: 1.2
  between: 3
