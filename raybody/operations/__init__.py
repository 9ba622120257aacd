"""The public functions: the stages in order, submitting, retraining and checks."""

STAGES = "space", "generate", "train", "evaluate"
