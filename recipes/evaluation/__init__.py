"""Measuring errors."""
