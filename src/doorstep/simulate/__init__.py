"""One simulated business, whose truth is known, behind the demo and the tests."""
