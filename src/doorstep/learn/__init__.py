"""Learning methods that the jobs share."""
