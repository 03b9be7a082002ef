"""The solver for each norm and linear constraint."""

from invarix.arrays import Floats
from invarix.models.svm.l1 import L1Solver
from invarix.models.svm.l2 import L2Solver
from invarix.models.svm.problem import Design


def linear_solver(X: Floats, norm: str, invariance: str) -> L1Solver | L2Solver:
    design = Design(
        X, has_intercept=invariance in ("none", "shift"), zero_sum=invariance in ("shift", "affine")
    )
    return L2Solver(design) if norm == "l2" else L1Solver(design)
