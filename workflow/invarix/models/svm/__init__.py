"""The invariant SVMs: one estimator, and one solver per file."""
