# The paper's clean capture, a large set, and the most accurate model. Every key is at its default.
seed: 0
