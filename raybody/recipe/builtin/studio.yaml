# The paper's clean capture, a large set, and the model that is most accurate on it.
augment:
  neighbours: 11
  spread: 0.8
capture:
  kind: studio
  width: 500
  height: 600
dataset:
  samples: 1000000
  held_out_views: 2
model:
  name: mlp
  width: 384
train:
  epochs: 4
  learning_rate: 2.0e-3
  weight_decay: 0.01
