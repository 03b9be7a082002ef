"""Run the gene-count study on one dataset."""

from invarix.dataset import Dataset
from invarix.studies.gene_count.experiments import run_experiments


def run(
    dataset: str, findings: str, pairs: list[int], costs: list[float], draws: int, seed: int
) -> None:
    run_experiments(Dataset.load(dataset), pairs, costs, draws, seed).save(findings)
