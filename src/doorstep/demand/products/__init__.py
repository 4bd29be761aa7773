"""`demand items`: how many of each item will sell, by site and day or week."""
