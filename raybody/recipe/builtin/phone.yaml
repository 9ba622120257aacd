# Simulated phone photos, for real people. Every key is at its default.
seed: 0
