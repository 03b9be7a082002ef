"""What the samples of one file show together, where each alone has too few genes to show it.

A real sample of 20 genes is often no more like the training samples than a shuffled one is by luck,
but several real samples are. This can withhold a call, and never changes a class or a score.
"""

import numpy as np

from invarix.arrays import Floats, Mask
from invarix.preprocess.normalise import relative_ranks

_FEWEST_IN_ORDER, _FEWEST_STANDARDISED, _FEWEST_TO_VARY = 3, 5, 8  # samples
_USUAL_LIKENESS = 2.0  # of a real sample, in standard errors of a chance correlation
_CONVINCING = 4.0  # a log likelihood ratio that hardly any shuffled sample reaches
_AGREEMENT = 3.0  # standard errors
_ALONG_THE_CLASSES = 2.0  # times the variance in a random direction
_MEANS_BY_CHANCE = 1.6  # standard errors, as a root mean square over the genes
_ABOUT_ONE = 0.75, 1.25


def evidence_of_order(values: Floats, ranks: Floats) -> Floats:
    """Each sample's log likelihood ratio: ordered like a class in training, or at random.

    `ranks` is classes x genes.
    """
    genes = values.shape[1]
    correlations = _standardised(relative_ranks(values)) @ _standardised(ranks).T / genes
    by_class = _USUAL_LIKENESS * (correlations * np.sqrt(genes - 1) - _USUAL_LIKENESS / 2)
    return np.logaddexp.reduce(by_class, axis=1) - np.log(len(ranks))


def in_unrelated_order(values: Floats, ranks: Floats) -> Mask:
    """Another laboratory's samples may be unlike training too. But they are like each other, as
    shuffled ones are not; and unlike those whose ids have slipped, they vary as the classes do."""
    evidence = evidence_of_order(values, ranks)
    if len(values) < _FEWEST_IN_ORDER or evidence.sum() >= 0:
        return np.zeros(len(values), bool)
    own = _standardised(relative_ranks(values))
    are_real = _agree(own) and (len(own) < _FEWEST_TO_VARY or _vary_like_classes(own, ranks))
    return (evidence < _CONVINCING) & (not are_real)


def _agree(own: Floats) -> bool:
    """Whether the samples share an order (Friedman's test), or their genes vary together."""
    samples, genes = own.shape
    pairs = samples * (samples - 1) / 2
    # Over all pairs of samples: their correlation, and its square, in units of chance.
    plain = (np.square(own.sum(axis=0)).sum() / genes - samples) / 2 * np.sqrt(genes - 1)
    squared = (np.square(own.T @ own / genes).sum() - samples) / 2 * (genes - 1)
    return bool(max(plain, (squared - pairs) / np.sqrt(2)) > _AGREEMENT * np.sqrt(pairs))


def _vary_like_classes(own: Floats, ranks: Floats) -> bool:
    differences, contrasts = own - own.mean(axis=0), _standardised(ranks - ranks.mean(axis=0))
    along = np.square(differences @ contrasts.T).mean() / own.shape[1]
    return bool(along >= _ALONG_THE_CLASSES * np.square(differences).mean())


def are_z_scores(values: Floats) -> bool:
    """Whether each gene has a mean near 0 and a spread near 1 over the samples."""
    if len(values) < _FEWEST_STANDARDISED:
        return False
    spread = np.median(np.sqrt(np.square(values).mean(axis=0)))
    straying = np.sqrt(np.square(values.mean(axis=0)).mean() * len(values))
    return is_about_one(spread) and bool(straying < _MEANS_BY_CHANCE * spread)


def is_about_one(spread: float) -> bool:
    return bool(_ABOUT_ONE[0] < spread < _ABOUT_ONE[1])


def _standardised(rows: Floats) -> Floats:
    deviations = rows - rows.mean(axis=1, keepdims=True)
    return deviations / np.maximum(deviations.std(axis=1, keepdims=True), 1e-9)
