"""The public functions: the stages in order, submitting, retraining and checks."""
