"""Nuisance models: the propensity and the expected outcome, cross-fitted."""
