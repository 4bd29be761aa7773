"""Backtests: their scores and their reports."""
