"""`doorstep app`: from an export to a report and a model, in the browser."""
