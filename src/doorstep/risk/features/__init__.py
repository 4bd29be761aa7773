"""From dispatches to the numbers that the methods read."""
