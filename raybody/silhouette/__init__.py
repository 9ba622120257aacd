"""Renderers, outlines and contour points."""
