HELD_OUT = f"{MAIN.folder}/{{dataset}}/held_out/{{model}}.npz"
PREDICTIONS = f"{RESULTS}/{{dataset}}/predictions/{{model}}.tsv"
MODEL_FILE = f"{RESULTS}/{{dataset}}/models/{{model}}.json"
SIGNATURE = f"{RESULTS}/{{dataset}}/signatures/{{model}}.tsv"
MISCLASSIFIED = f"{RESULTS}/{{dataset}}/misclassified/{{model}}.tsv"
STRESS = f"{RESULTS}/{{dataset}}/stress/{{model}}.tsv"
CLASSES = f"{RESULTS}/{{dataset}}/classes/{{model}}.tsv"
EVALUATED = PREPARED + for_each_pair(HELD_OUT)
SHORT_SECONDS = (
    30  # below this a job gains nothing from threads, and shares a cluster job
)


def divided_work(wildcards):
    """The blocks of repeats that other jobs fit: none, where one job can do all."""
    files = MAIN.block_files(wildcards.dataset, wildcards.model)
    return files if len(files) > 1 else []


def own_block(wildcards):
    """The repeats that a job fits itself, as `first-last`, or None."""
    whole = (
        None
        if "block" in wildcards.keys() or divided_work(wildcards)
        else f"1-{MAIN.repeats}"
    )
    return wildcards.get("block", whole)


def tree_files(wildcards):
    block = own_block(wildcards)
    return (
        analysis_of(wildcards).tree_files(wildcards.dataset, wildcards.model, block)
        if block
        else []
    )


def fitting_seconds(wildcards):
    first, last = map(int, (own_block(wildcards) or "1-0").split("-"))
    return seconds_for((last - first + 1) * MAIN.folds)(wildcards)


def fitting_threads(wildcards):
    is_long = fitting_seconds(wildcards) >= SHORT_SECONDS
    return 4 if is_long and model_of(wildcards).id.endswith("monotone") else 1


def longest_first(wildcards):
    """A priority, so that no core waits for a long job at the end."""
    return min(1 + fitting_seconds(wildcards), FIRST - 1)


def cluster_group(wildcards):
    return (
        "short" if ON_CLUSTER and fitting_seconds(wildcards) < SHORT_SECONDS else None
    )


rule evaluate:
    """Cross-validate every model on every dataset, and fit it on all samples."""
    input:
        EVALUATED,
        for_each_pair(
            PREDICTIONS, MODEL_FILE, SIGNATURE, MISCLASSIFIED, STRESS, CLASSES
        ),


rule cross_validate:
    input:
        dataset=MAIN_DATASET,
        splits=MAIN_SPLITS,
        blocks=divided_work,
        trees=tree_files,
    output:
        held_out=HELD_OUT,
        predictions=PREDICTIONS,
        model_file=MODEL_FILE,
        signature=SIGNATURE,
        misclassified=MISCLASSIFIED,
        stress=STRESS,
        classes=CLASSES,
    log:
        LOGS / "main/{dataset}/evaluate/{model}.log",
    benchmark:
        LOGS / "main/{dataset}/evaluate/{model}.benchmark.txt"
    priority: longest_first
    group:
        cluster_group
    conda:
        ENVIRONMENT
    threads: fitting_threads
    resources:
        **needs(shape_of, fitting_seconds),
    params:
        job=JOB,
        code=code_of("evaluate.cross_validate", model_modules),
        model=model_settings,
        seed=MAIN.seed,
    shell:
        "{params.job} evaluate.cross_validate --log {log:q} --threads {threads}"
        " --dataset {input.dataset:q} --splits {input.splits:q}"
        " --blocks {input.blocks:q} --trees {input.trees:q} --model {params.model:q}"
        " --seed {params.seed:q} --held-out {output.held_out:q}"
        " --predictions {output.predictions:q} --model-file {output.model_file:q}"
        " --signature {output.signature:q} --misclassified {output.misclassified:q}"
        " --stress {output.stress:q} --classes {output.classes:q}"


rule cross_validate_block:
    input:
        dataset=DATASET,
        splits=SPLITS,
        trees=tree_files,
    output:
        held_out=WORK / "{analysis}/{dataset}/blocks/{model}/{block}.npz",
    log:
        LOGS / "{analysis}/{dataset}/blocks/{model}/{block}.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/blocks/{model}/{block}.benchmark.txt"
    priority: longest_first
    group:
        cluster_group
    conda:
        ENVIRONMENT
    threads: fitting_threads
    resources:
        **needs(shape_of, fitting_seconds),
    params:
        job=JOB,
        code=code_of("evaluate.cross_validate_block", model_modules),
        model=model_settings,
        repeats=lambda w: w.block.split("-"),
        seed=MAIN.seed,
        thorough=lambda w: not analysis_of(w).survey,
        tolerant=is_tolerant,
    shell:
        "{params.job} evaluate.cross_validate_block --log {log:q} --threads {threads}"
        " --dataset {input.dataset:q} --splits {input.splits:q} --trees {input.trees:q}"
        " --model {params.model:q} --repeats {params.repeats:q} --seed {params.seed:q}"
        " --thorough {params.thorough:q} --held-out {output.held_out:q}"
        " --tolerant {params.tolerant:q}"


rule grow_trees:
    input:
        dataset=DATASET,
        splits=SPLITS,
    output:
        grown=WORK / "{analysis}/{dataset}/trees/{trees}/{block}.npz",
    log:
        LOGS / "{analysis}/{dataset}/trees/{trees}/{block}.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/trees/{trees}/{block}.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, seconds_for(100, lambda w: ModelSpec.of("forest-100"))),
    params:
        job=JOB,
        code=code_of("evaluate.grow_trees"),
        trees=lambda w: w.trees.split("-"),
        repeats=lambda w: w.block.split("-"),
        seed=MAIN.seed,
        thorough=lambda w: not analysis_of(w).survey,
        tolerant=is_tolerant,
    shell:
        "{params.job} evaluate.grow_trees --log {log:q} --dataset {input.dataset:q}"
        " --splits {input.splits:q} --trees {params.trees:q}"
        " --repeats {params.repeats:q} --seed {params.seed:q}"
        " --thorough {params.thorough:q} --grown {output.grown:q}"
        " --tolerant {params.tolerant:q}"
