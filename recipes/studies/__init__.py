"""Experiments whose tables are in the manual."""
