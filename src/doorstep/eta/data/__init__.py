"""Reading orders and checking them."""
