"""Simulated captures, good and bad, and the two networks that learn from them."""
