"""From scores to distributions."""
