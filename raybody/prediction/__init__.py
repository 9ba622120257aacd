"""From two masks to a body."""
