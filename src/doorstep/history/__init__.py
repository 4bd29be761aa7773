"""What was known at a given moment."""
