"""Stage 2 of the abstract-image paper: from an abstract image to a viewpoint and a pose."""
