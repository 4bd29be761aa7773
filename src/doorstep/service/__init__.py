"""Live promises over HTTP, and keeping the models behind them fresh. Needs the `serve` extra."""
