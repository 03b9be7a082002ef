"""Labels shuffled as the study's design allows."""

import numpy as np

from invarix.arrays import Indices


class LabelShuffler:
    """Subjects of one class trade labels; a subject with several shuffles its own (as in pairs)."""

    def __init__(self, codes: Indices, subjects: Indices) -> None:
        self._codes, self._subjects = codes, subjects
        self._first_codes = codes[np.unique(subjects, return_index=True)[1]]
        self._mixed = np.bincount(subjects, codes != self._first_codes[subjects]) > 0
        self._by_subject = np.argsort(subjects, kind="stable")

    def shuffled(self, random: np.random.Generator) -> Indices:
        within = np.empty_like(self._codes)
        order = np.lexsort((random.random(len(within)), self._subjects))
        within[self._by_subject] = self._codes[order]
        between = self._first_codes.copy()
        between[~self._mixed] = random.permutation(between[~self._mixed])
        return np.where(self._mixed[self._subjects], within, between[self._subjects])

    @property
    def description(self) -> str:
        if len(self._mixed) == len(self._codes):
            return "between samples"
        if self._mixed.all():
            return "within each subject"
        if self._mixed.any():
            return "within subjects that have several classes, and between the others"
        return "between whole subjects"
