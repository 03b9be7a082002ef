"""Figure 2: what each class of linear classifiers withstands, in two dimensions."""

import numpy as np
from matplotlib.figure import Figure

from invarix.evaluation.noise import NOISES, draw, paper_noise
from invarix.models.svm.estimator import InvariantSVC
from invarix.report import style
from invarix.studies.artificial.cells import generator
from invarix.studies.artificial.figures import GUARANTEED

# With two genes, the affine and the monotone class have the same boundary.
_ROWS = {"none": "none", "scale": "scale", "shift": "shift", "affine": "affine, monotone"}
_CENTROIDS = np.array([[1.0, 5.5], [6.5, 5.0]])  # apart in a way that every class can express
_STRENGTH, _SHIFT_STRENGTH = 2, 4  # a small shift would show nothing
_LIMITS = np.array([-4.0, 17.0])


def illustration(seed: int) -> Figure:
    random = generator(seed, "illustration")
    codes = np.repeat([0, 1], 20)
    X = _CENTROIDS[codes] + 0.4 * random.standard_normal((len(codes), 2))
    draws = draw(random, len(X))
    colours = np.array(style.colours(2))[codes]
    figure, grid = style.new_figure(
        height=7.8, rows=len(_ROWS), columns=len(NOISES), sharex=True, sharey=True
    )
    for row, (invariance, name) in zip(grid, _ROWS.items(), strict=True):
        svm = InvariantSVC(invariance=invariance).fit(X, codes)
        (weights,), (intercept,) = svm.coef_, svm.intercept_
        foot = -intercept * weights / (weights @ weights)
        for axes, noise in zip(row, NOISES, strict=True):
            noisy = paper_noise(X, noise, _SHIFT_STRENGTH if noise == "shift" else _STRENGTH, draws)
            changed = svm.predict(noisy) != svm.predict(X)
            axes.axline(foot, foot + weights[::-1] * [-1, 1], color=style.INK, linewidth=1)
            axes.scatter(*noisy[changed].T, s=80, color=style.MUTED, alpha=0.5, linewidth=0)
            axes.scatter(*noisy.T, s=10, c=colours, linewidth=0)
            if noise != "none":
                axes.text(16.5, -3.2, f"{changed.sum()} changed", horizontalalignment="right")
                if name.split(", ")[-1] in NOISES[noise].withstood_by:
                    axes.set_facecolor(GUARANTEED)
            axes.set(xlim=_LIMITS, ylim=_LIMITS, xticks=[0, 5, 10, 15], yticks=[0, 5, 10, 15])
        row[0].set_ylabel(name, fontweight="bold")
    for axes, (noise, kind) in zip(grid[0], NOISES.items(), strict=True):
        axes.set_title("no noise" if noise == "none" else f"{noise}: {kind.formula}")
    figure.supxlabel("first gene")
    figure.supylabel("invariance of the SVM, and second gene")
    return figure
