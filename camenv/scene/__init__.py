"""Camera rigs, visibility and detector noise."""
