"""Reading kitchen orders and checking them."""
