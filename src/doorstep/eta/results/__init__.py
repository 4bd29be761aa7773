"""Backtests as results: their scores, their reports and their charts."""
