"""Solids, the rasteriser, occlusion, and pictures for people to look at."""
