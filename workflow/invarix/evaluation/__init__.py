"""Splits, cross-validation, metrics, noise and nested model choice."""
