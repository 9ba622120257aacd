"""Registered meshes, their shape space and their measurements."""
