"""Reading dispatches and checking them."""
