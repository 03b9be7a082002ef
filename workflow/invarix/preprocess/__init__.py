"""Label-free steps from measured values to a classifier's input."""
