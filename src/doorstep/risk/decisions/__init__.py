"""What to tell people, given the forecasts."""
