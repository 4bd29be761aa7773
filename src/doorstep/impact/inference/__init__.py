"""From predictions and contrasts to effects with intervals."""
