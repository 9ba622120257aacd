"""Storage, artifacts, progress and the connection to Ray."""
