"""Thin Gymnasium classes over one batched simulator."""
