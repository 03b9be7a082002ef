"""The invariant SVMs: the problem, its certificate, and the l2, l1 and pair solvers."""
