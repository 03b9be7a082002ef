"""A small generated project, and the workflow run on it as a user would."""

import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
SNAKEMAKE = Path(sys.executable).with_name("snakemake")
TABLES = ("evaluate", "summarise")  # the targets short of the report
INVARIX = SNAKEMAKE.with_name("invarix")
TARGETS = ("all", "download", "prepare", "normalise", "rank_genes", *TABLES)


def write_cohort(folder, name, seed=0, labels=("ill", "well"), samples=24, genes=40):
    random = np.random.default_rng(seed)
    codes = np.arange(samples) % len(labels)
    values = random.normal(8, 1, (genes, samples))
    values[:6] += np.outer([1, -1] * 3, codes)
    ids = [f"{name}{number}" for number in range(samples)]
    table = pd.DataFrame(values, [f"g{number}" for number in range(genes)], ids)
    table.to_csv(folder / f"{name}.csv", index_label="gene", float_format="%.4f")
    sheet = pd.DataFrame({"sample": ids, "class": np.array(labels)[codes]})
    sheet.to_csv(folder / f"{name}-samples.csv", index=False)
    files = {"expression": f"{name}.csv", "samples": f"{name}-samples.csv"}
    return {"name": name, **files, "label": "class", "scale": "log2"}


@dataclass
class Project:
    folder: Path
    config: dict
    checkout: Path = REPOSITORY

    @classmethod
    def create(cls, folder, models=("knn-1", "majority"), datasets=("a",), **settings):
        folder.mkdir(parents=True, exist_ok=True)
        config = {
            "datasets": [write_cohort(folder, name, seed) for seed, name in enumerate(datasets)],
            "models": list(models),
            "cross_validation": {"folds": 3, "repeats": 2},
            "permutation_test": {"permutations": 0},
        }
        return cls(folder, config | settings)

    @property
    def results(self):
        return self.folder / "results"

    def save_config(self):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def command(self, *arguments):
        self.save_config()
        where = ["--configfile", "config.yaml", "--snakefile", self.checkout / "Snakefile"]
        return [SNAKEMAKE, "--cores", "2", *where, *arguments]

    def start(self, *arguments):
        """In a process group of its own, so that it can be killed with all of its jobs."""
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, **variables):
        return run(self.command(*arguments), self.folder, fails, **variables)

    def invarix(self, *arguments, fails=False):
        self.save_config()
        return run([INVARIX, "run", *arguments], self.folder, fails)

    def jobs(self, *arguments):
        """How many jobs of each rule would run."""
        return jobs_in(self.run("--dry-run", *arguments))

    def files(self):
        return result_files(self.results)


def run(command, folder, fails=False, **variables):
    """All that the command prints."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert bool(done.returncode) == fails, done.stdout[-6000:]
    return done.stdout


def jobs_in(output):
    rules = re.findall(r"^ *(?:local)?rule (\w+):$", output, re.MULTILINE)
    return Counter(rule for rule in rules if rule not in TARGETS)


def result_files(results):
    """The bytes of every file that is meant for the user."""
    paths = (path.relative_to(results) for path in results.rglob("*") if path.is_file())
    return {
        path.as_posix(): (results / path).read_bytes()
        for path in paths
        if path.parts[0] not in ("logs", ".work", ".locks", ".seals")
    }
