"""Stage 1 of the abstract-image paper: flat abstract images from photos, or from any detector's keypoints."""
