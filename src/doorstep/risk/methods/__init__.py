"""The methods behind `--model`."""
