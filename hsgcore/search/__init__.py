"""From features to an index that never changes, and from probes to results."""
