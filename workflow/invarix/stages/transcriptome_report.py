"""Draw the transcriptome study's figure, and write its comparisons and its page."""

import pandas as pd

from invarix.report import style
from invarix.studies.transcriptome.figure import accuracy_figure
from invarix.studies.transcriptome.findings import (
    Contest,
    SignatureRange,
    contests,
    signature_ranges,
)
from invarix.studies.transcriptome.report import Study, write_report
from invarix.tsv import read_tsv, write_tsv

_NUMBERS = ("accuracy", "accuracy_sd", "majority_accuracy", "features", "folds", "repeats")


def run(
    accuracy: str,
    datasets: str,
    failures: str,
    page: str,
    figure: str,
    comparisons: str,
    signatures: str,
    protocol: str,
) -> None:
    summary = pd.DataFrame(read_tsv(accuracy), columns=["dataset", "model", *_NUMBERS])
    summary[list(_NUMBERS)] = summary[list(_NUMBERS)].apply(pd.to_numeric)
    cohorts = read_tsv(datasets)
    features = pd.Series({cohort["dataset"]: int(cohort["features"]) for cohort in cohorts})
    study = Study(
        protocol,
        summary,
        cohorts,
        read_tsv(failures),
        list(contests(summary)),
        list(signature_ranges(summary, features)),
    )
    write_tsv(comparisons, Contest._fields, study.contests)
    write_tsv(signatures, SignatureRange._fields, study.signatures)
    drawing = accuracy_figure(summary) if cohorts else style.new_figure(height=1)[0]
    write_report(page, study, style.save_svg(drawing, figure))
