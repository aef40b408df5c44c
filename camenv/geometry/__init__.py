"""Cameras, projection, triangulation and metrics."""
