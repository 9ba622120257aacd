"""Typed settings and the built-in recipes."""

DEFAULT_RECIPE = "studio"
FINETUNE_RECIPE = "transfer"
