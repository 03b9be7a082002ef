HELD_OUT = f"{MAIN.folder}/{{dataset}}/held_out/{{model}}.npz"
PREDICTIONS = f"{RESULTS}/{{dataset}}/predictions/{{model}}.tsv"
MODEL_FILE = f"{RESULTS}/{{dataset}}/models/{{model}}.json"
SIGNATURE = f"{RESULTS}/{{dataset}}/signatures/{{model}}.tsv"
MISCLASSIFIED = f"{RESULTS}/{{dataset}}/misclassified/{{model}}.tsv"
STRESS = f"{RESULTS}/{{dataset}}/stress/{{model}}.tsv"
CLASSES = f"{RESULTS}/{{dataset}}/classes/{{model}}.tsv"
EVALUATED = PREPARED + for_each_pair(HELD_OUT)
# Below this a job gains nothing from threads, and shares a cluster job.
SHORT_SECONDS = 30


ONE_MODEL = Fitting()
CREWS = MAIN.crews()
SAVED = [name for name, spec in MAIN.models.items() if spec.has_model_file]
# Each rule's name, the name of its log, its models, and the values of its wildcard, if it has one.
VALIDATORS = [
    (
        "cross_validate",
        "{model}",
        ONE_MODEL,
        [name for name in SAVED if not any(name in crew for crew in CREWS.values())]
        + MAIN.panels,
    ),
    (
        "cross_validate_sklearn",
        "{model}",
        ONE_MODEL,
        [name for name in MAIN.models if name not in SAVED],
    ),
    *(
        (f"cross_validate_{name}", f"all+{name}", Fitting(crew), [])
        for name, crew in CREWS.items()
    ),
]


rule evaluate:
    """Cross-validate every model on every dataset, and fit it on all samples."""
    input:
        EVALUATED,
        for_each_pair(PREDICTIONS, SIGNATURE, MISCLASSIFIED, STRESS, CLASSES),
        expand(MODEL_FILE, dataset=list(MAIN.datasets), model=SAVED),


for rule_name, log_name, fitting, allowed in VALIDATORS:

    rule:
        name:
            rule_name
        input:
            dataset=MAIN_DATASET,
            splits=MAIN_SPLITS,
            blocks=fitting.blocks,
            trees=fitting.trees,
        output:
            held_out=fitting.each(HELD_OUT),
            predictions=fitting.each(PREDICTIONS),
            model_file=[] if "sklearn" in rule_name else fitting.each(MODEL_FILE),
            signature=fitting.each(SIGNATURE),
            misclassified=fitting.each(MISCLASSIFIED),
            stress=fitting.each(STRESS),
            classes=fitting.each(CLASSES),
        log:
            LOGS / f"main/{{dataset}}/evaluate/{log_name}.log",
        benchmark:
            LOGS / f"main/{{dataset}}/evaluate/{log_name}.benchmark.txt"
        wildcard_constraints:
            model="|".join(map(re.escape, allowed)) or "(?!)",
        priority: fitting.priority
        group:
            fitting.group
        conda:
            ENVIRONMENT
        threads: fitting.threads
        resources:
            **needs(shape_of, fitting.seconds),
        params:
            job=JOB,
            code=code_of("evaluate.cross_validate", fitting.modules),
            models=fitting.settings,
            seed=MAIN.seed,
        shell:
            "{params.job} evaluate.cross_validate --log {log:q} --threads {threads}"
            " --dataset {input.dataset:q} --splits {input.splits:q}"
            " --blocks {input.blocks:q} --trees {input.trees:q} --models {params.models:q}"
            " --seed {params.seed:q} --held-out {output.held_out:q}"
            " --predictions {output.predictions:q} --model-file {output.model_file:q}"
            " --signature {output.signature:q} --misclassified {output.misclassified:q}"
            " --stress {output.stress:q} --classes {output.classes:q}"


rule cross_validate_block:
    input:
        dataset=DATASET,
        splits=SPLITS,
        trees=ONE_MODEL.trees,
    output:
        held_out=WORK / "{analysis}/{dataset}/blocks/{model}/{block}.npz",
    log:
        LOGS / "{analysis}/{dataset}/blocks/{model}/{block}.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/blocks/{model}/{block}.benchmark.txt"
    priority: ONE_MODEL.priority
    group:
        ONE_MODEL.group
    conda:
        ENVIRONMENT
    threads: ONE_MODEL.threads
    resources:
        **needs(shape_of, ONE_MODEL.seconds),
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
