"""Which recipes: each item's share of a week's menu."""
