"""Errors of a model on held-out people."""
