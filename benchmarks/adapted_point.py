"""Whether `invarix adapt` meets an asked sensitivity of 0.95 in the new laboratory.

Run with `python -m benchmarks.adapted_point`. It needs the reference data. Each class of each
two-class trial is the positive in turn. No sample whose label was used is tested.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from benchmarks.operating_point import ASKED, fitted
from benchmarks.transfer import outcome
from benchmarks.transfer_tasks import PROTOCOLS, WITHOUT_SIGNAL, Trial, trials
from invarix.errors import InputError
from invarix.evaluation.threshold import offsets_of
from invarix.models.adapt import estimate_offsets
from invarix.models.learner import Task
from invarix.models.local_model import threshold_for
from invarix.models.predictors import predicted_codes

CLASSES = ["first", "second"]
RANDOM = np.random.default_rng(0)


def rates(trial: Trial) -> Iterator[dict[str, object]]:
    found = outcome(trial)
    scores, truth = found.scores(), found.truth
    if scores.ndim > 1:
        return
    few = np.concatenate([RANDOM.permutation(np.flatnonzero(truth == c))[:3] for c in (0, 1)])
    everyone = np.arange(len(truth))
    X, codes, studies, _, _ = trial.arrays()
    task = Task.from_labels(X, codes, studies=studies if studies.any() else None)
    for code, name in enumerate(CLASSES):
        margin = offsets_of(fitted("auto", task, code).details)
        own, profile = scores - margin, found.profile.shifted(margin)
        point = {"positive": name, "sensitivity": ASKED}
        for given, used, labels, tested in (
            ("all samples, unlabelled", everyone, None, everyone),
            ("3 labels of each class", few, truth[few], np.setdiff1d(everyone, few)),
        ):
            with suppress(InputError):  # no model is written
                moved = estimate_offsets(profile, own[used], labels)
                threshold = moved.offsets + threshold_for(point, CLASSES, profile, moved)
                record, cases = {"adapted on": given, "task": trial.task}, truth[tested] == code
                for when, at in (("before", 0), ("after", threshold)):
                    right = (predicted_codes(own - at) == truth)[tested]
                    record[f"sensitivity {when}"] = right[cases].mean()
                    record[f"specificity {when}"] = right[~cases].mean()
                yield record


def main() -> None:
    table = pd.DataFrame(
        record | {"protocol": protocol}
        for protocol in PROTOCOLS
        for trial in trials(protocol)
        if trial.task != WITHOUT_SIGNAL
        for record in rates(trial)
    )
    by_task = table.groupby(["protocol", "adapted on", "task"]).mean()
    print(by_task.groupby(["protocol", "adapted on"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
