"""The model file, and predictions from it."""
