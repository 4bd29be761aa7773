"""`demand reorder`: from item forecasts and a stock sheet to purchases."""
