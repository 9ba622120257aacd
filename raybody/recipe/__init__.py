"""Typed settings and the built-in recipes."""
