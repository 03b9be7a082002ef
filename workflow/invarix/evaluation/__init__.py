"""Splits, cross-validation, rates and their intervals, and the checks on what they show."""
