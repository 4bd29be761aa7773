"""Live state: decayed counters that advance one tick at a time and see only earlier events."""
