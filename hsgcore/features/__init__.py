"""From samples to faces to features: the one read path."""
