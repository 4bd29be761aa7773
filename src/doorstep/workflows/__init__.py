"""Training, scoring, backtesting, following and retraining, written once over `Job`."""
