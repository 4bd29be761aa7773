"""Learning a model from the orders known at one moment."""
