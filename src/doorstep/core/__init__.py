"""What everything else stands on: errors, settings, calendars and model files."""
