"""When the food will be ready, and when the courier should arrive."""
