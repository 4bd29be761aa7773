"""State that follows events between one training and the next."""
