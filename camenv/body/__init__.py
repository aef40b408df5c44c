"""Skeletons, motion clips and the built-in motion generator."""
