import logging
import os
import re
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.logging import logger

from invarix.errors import InvarixError, in_plain_words
from invarix.files import ROOT
from invarix.jobs import papers, terminal
from invarix.jobs.config import check_readable, complete_config
from invarix.jobs.fingerprints import fingerprints
from invarix.jobs.plan import FOLDER, Analysis, Surroundings, as_json, by_folder, needs
from invarix.jobs.workspace import STATE, Workspace, clear_failures, job_environment
from invarix.models.registry import ModelSpec
from invarix.sources.kinds import kind_of, local_inputs

# All that the rules ask of the `workflow` object stands in this file.
IS_MODULE = not workflow.modifier.is_main_snakefile()
IS_RUN = workflow.is_main_process and not workflow.output_settings.dryrun
IN_CONDA = any(
    method.name == "CONDA" for method in workflow.deployment_settings.deployment_method
)
EARLIER_RULES = len(workflow.rules)
SURROUNDINGS = Surroundings(
    prefixed=workflow.modifier.path_modifier.replace_prefix,
    is_made=lambda path: any(rule.is_producer(path) for rule in workflow.rules),
)
# A full disk would add a traceback to each line of the log.
logging.raiseExceptions = False


@contextmanager
def plain_errors():
    """Show a fault as one message, without Snakemake's traceback."""
    try:
        yield
    except (InvarixError, OSError) as error:
        sys.exit(f"Error: {in_plain_words(error)}")


# The defaults come from the workflow's own config/config.yaml, wherever the run starts.
CONFIG_FILES = [] if IS_MODULE else workflow.overwrite_configfiles or []
if not IS_MODULE and not CONFIG_FILES and os.path.isfile("config/config.yaml"):
    with plain_errors():
        check_readable(Path("config/config.yaml"))

    configfile: "config/config.yaml"


def guard_results():
    """Stop unless the results of the rules above are ours to write, and then claim them."""
    names = {"dataset": list(MAIN.datasets), "model": [*MAIN.known, *PERMUTED]}
    own_rules = list(workflow.rules)[EARLIER_RULES:]
    inputs = [
        Path(place(str(path)))
        for analysis in ANALYSES.values()
        for spec in analysis.datasets.values()
        for path in local_inputs(spec)
        for place in (str, SURROUNDINGS.prefixed)
    ]
    patterns = [str(pattern) for rule in own_rules for pattern in rule.output]
    with plain_errors():
        outputs = WORKSPACE.planned(patterns + LOCAL_MODELS, names)
        WORKSPACE.require_apart(inputs, outputs)
        # A module has no `onstart`, so it cannot know which edited results would be rerun.
        WORKSPACE.require_own(outputs, unedited=IS_MODULE)
        if IS_RUN:
            WORKSPACE.claim(as_json(SETTINGS), whole_folder=not IS_MODULE)
            clear_failures(WORKSPACE.work / "transcriptome_study")
            logger.info(f"{terminal.WRITES_TO}{WORKSPACE.results}")


def guard_edited_results():
    outputs = (Path(path) for job in workflow.dag.needrun_jobs() for path in job.output)
    with plain_errors():
        WORKSPACE.require_own(outputs, unedited=True)


def on_cluster():
    """Known only once the rules have been read."""
    return workflow.non_local_exec


def is_target(name):
    """Known only once the rules have been read."""
    return name in workflow.dag_settings.targets


def warn_of_long_work():
    outputs = {Path(path) for job in workflow.dag.needrun_jobs() for path in job.output}
    waiting = [
        (dataset, model)
        for dataset, model in MAIN.pairs()
        if Path(HELD_OUT.format(dataset=dataset, model=model)) in outputs
    ]
    for warning in MAIN.warnings(waiting):
        logger.warning(warning)


def show_causes(log):
    """A cluster job's own words never reach the terminal, so they are read from its log."""
    output = "".join(Path(path).read_text("utf-8", "replace") for path in log)
    for cause in terminal.causes(output, Path()):
        logger.error(cause)


def untracked(*words):
    """Words of a command whose change reruns nothing, as with any param that asks for `output`."""
    return lambda wildcards, output: shlex.join(map(str, words))


def add_analysis(name, datasets, models, survey=False):
    """Make the rules from download to cross-validation serve these datasets and models."""
    ANALYSES[name] = Analysis(
        WORK / name, datasets, models, SETTINGS, SURROUNDINGS, survey
    )
    return ANALYSES[name]


with plain_errors():
    named = ", ".join(Path(path).name for path in CONFIG_FILES)
    SETTINGS = complete_config(config, named or "the config")
    # Rules name their files from RESULTS, to which Snakemake adds a module's prefix.
    RESULTS = Path(SETTINGS["results"])
    WORK, LOGS = RESULTS / ".work", RESULTS / "logs"
    WORKSPACE = Workspace(SURROUNDINGS.prefixed(str(RESULTS)))

    ANALYSES = {}
    MAIN = add_analysis("main", SETTINGS["datasets"], SETTINGS["models"])
    GENE_COUNT = add_analysis(
        "gene_count_study",
        papers.gene_count_datasets(SETTINGS),
        models=[],
    )
    TRANSCRIPTOME = add_analysis(
        "transcriptome_study",
        papers.runnable(SETTINGS["transcriptome_study"]),
        SETTINGS["transcriptome_study"]["models"],
        survey=True,
    )
    PERMUTED = by_folder(
        map(ModelSpec.of, SETTINGS["permutation_test"]["models"]), "model"
    )
    VARIABLES = [f"{key}={value}" for key, value in job_environment(IN_CONDA).items()]

FINGERPRINTS = fingerprints(STATE / "fingerprints.json")
FIRST = 10**6  # the priority of the jobs that all others wait for
ENVIRONMENT = str(ROOT / "envs" / "invarix.yaml")
PYTHON = "python" if IN_CONDA else sys.executable
# "{params.job} prepare.split --folds 5" calls split(folds=5) in invarix/jobs/prepare.py.
JOB = untracked(
    "env", *VARIABLES, PYTHON, "-P", "-m", "invarix.jobs", WORKSPACE.results
)
DOWNLOADS = untracked(
    "--downloads", SETTINGS["downloads"], "--mirror", SETTINGS["mirror"] or ""
)


wildcard_constraints:
    analysis="|".join(ANALYSES),
    # Only these, or a user's data/quality.tsv would pass for a result under `results: .`
    dataset="|".join(re.escape(name) for a in ANALYSES.values() for name in a.datasets),
    model=FOLDER,
    other=FOLDER,
    block=r"\d+-\d+",
    trees=r"\d+-\d+",
