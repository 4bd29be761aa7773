"""`demand plan`: every step together."""
