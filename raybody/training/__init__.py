"""The training loop and its launch on Ray Train."""
