"""What to buy, and where to pack."""
