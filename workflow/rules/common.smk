import atexit
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.logging import logger

from invarix.errors import InvarixError
from invarix.files import ROOT
from invarix.models.registry import modules_of
from invarix.jobs.analysis import FOLDER, Analysis, folder_name
from invarix.jobs.config import complete_config
from invarix.jobs.effort import fold_seconds, needs
from invarix.jobs.forests import grown_trees
from invarix.jobs.jobs import Jobs
from invarix.jobs.workspace import Workspace
from invarix.sources.catalogue import local_inputs


@contextmanager
def plain_errors():
    """Show a fault in the config as one message, without Snakemake's traceback."""
    try:
        yield
    except (InvarixError, OSError) as error:
        sys.exit(f"Error: {error}")


def add_analysis(name, datasets, models, **settings):
    """Make the rules from download to evaluate serve these datasets and models."""
    defaults = {"cross_validation": config["cross_validation"], "seed": config["seed"]}
    with plain_errors():
        ANALYSES[name] = Analysis.of(
            WORKSPACE.work / name, datasets, models, **defaults | settings
        )
    return ANALYSES[name]


def analysis_of(wildcards):
    return ANALYSES[wildcards.get("analysis", "main")]


def source_of(wildcards):
    return analysis_of(wildcards).source(wildcards.dataset)


def unused_readers(wildcards):
    """Modules that preparing this dataset never calls, so that editing them reruns nothing."""
    unused = ["kinds"]
    if source_of(wildcards).keys() & {"expression", "bundled"}:
        unused += ["raw_arrays", "geo", "published", "tcga"]
    return [f"invarix.sources.{name}" for name in unused]


def model_of(wildcards):
    return analysis_of(wildcards).models[wildcards.model]


def shape_of(wildcards):
    return analysis_of(wildcards).shape(wildcards.dataset)


def is_tolerant(wildcards):
    return analysis_of(wildcards).tolerant


def block_seconds(wildcards):
    first, last = map(int, wildcards.block.split("-"))
    fits = (last - first + 1) * analysis_of(wildcards).cross_validation["folds"]
    return fits * fold_seconds(shape_of(wildcards), model_of(wildcards)["model"])


def cluster_group(wildcards):
    is_short = workflow.non_local_exec and block_seconds(wildcards) < 30
    return "short" if is_short else None


def for_each_pair(*patterns):
    """The patterns for every dataset and model of the main analysis."""
    return [
        pattern.format(dataset=dataset, model=model)
        for dataset, model in MAIN.pairs()
        for pattern in patterns
    ]


def show_causes():
    for cause in JOBS.causes():
        logger.error(cause.strip())


with plain_errors():
    named = ", ".join(Path(path).name for path in workflow.overwrite_configfiles or [])
    config.update(complete_config(config, named or "the config"))
    WORKSPACE = Workspace(config["results"])
    if workflow.is_main_process and not workflow.output_settings.dryrun:
        WORKSPACE.claim()

RESULTS, WORK, LOGS = WORKSPACE.results, WORKSPACE.work, WORKSPACE.logs
FIRST = 10**6  # the priority of the jobs that all others wait for
ENVIRONMENT = str(ROOT / "envs" / "invarix.yaml")
DOWNLOADS = {"downloads": config["downloads"], "mirror": config["mirror"]}
DEPLOYMENT = {m.name for m in workflow.deployment_settings.deployment_method}
JOBS = Jobs(WORKSPACE, "CONDA" in DEPLOYMENT)
stage = JOBS.stage
atexit.register(JOBS.fingerprints.save)

ANALYSES = {}
MAIN = add_analysis("main", config["datasets"], config["models"])


wildcard_constraints:
    analysis=r"\w+",
    dataset=FOLDER,
    model=FOLDER,
    block=r"\d+-\d+",
