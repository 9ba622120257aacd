"""Parquet shards of contours: their schema, generation and reading."""
