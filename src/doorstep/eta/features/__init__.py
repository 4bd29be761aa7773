"""From orders to the numbers that the methods read."""
