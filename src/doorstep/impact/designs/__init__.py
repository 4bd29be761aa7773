"""The questions that can be asked, each with its table and its report."""
