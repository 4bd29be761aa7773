"""How many orders: by site, day and box size, with scenarios."""
