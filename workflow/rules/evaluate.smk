PREDICTIONS = f"{RESULTS}/{{dataset}}/predictions/{{model}}.tsv"
MODEL_FILE = f"{RESULTS}/{{dataset}}/models/{{model}}.json"
SIGNATURE = f"{RESULTS}/{{dataset}}/signatures/{{model}}.tsv"
MISCLASSIFIED = f"{RESULTS}/{{dataset}}/misclassified/{{model}}.tsv"
STRESS = f"{RESULTS}/{{dataset}}/stress/{{model}}.tsv"


rule evaluate:
    """Cross-validate every model on every dataset, and fit it on all samples."""
    input:
        MAIN.files(),
        for_each_pair(PREDICTIONS, MODEL_FILE, SIGNATURE, MISCLASSIFIED, STRESS),


rule cross_validate:
    input:
        dataset=WORK / "{analysis}/{dataset}/dataset.bin",
        splits=WORK / "{analysis}/{dataset}/splits.bin",
        grown=lambda w: grown_trees(analysis_of(w), w.dataset, w.model, w.block),
    output:
        held_out=WORK / "{analysis}/{dataset}/held_out/{model}/{block}.bin",
    log:
        LOGS / "{analysis}/{dataset}/evaluate/{model}/{block}.log",
    # The longest start first, so that no core waits for one at the end.
    priority: lambda w: min(1 + block_seconds(w), FIRST - 1)
    group:
        cluster_group
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, block_seconds),
    params:
        **stage(
            "evaluate",
            lambda w: {
                "block": w.block,
                "model": model_of(w),
                "seed": analysis_of(w).seed,
                "scores_only": analysis_of(w).scores_only,
            },
            modules=lambda w: modules_of(model_of(w)),
            tolerant=is_tolerant,
        ),
    shell:
        "{params.command} {log:q}"


rule collect:
    input:
        dataset=MAIN.prepared("{dataset}"),
        held_out=lambda w: MAIN.held_out(w.dataset, w.model),
    output:
        predictions=PREDICTIONS,
        model=MODEL_FILE,
        signature=SIGNATURE,
        misclassified=MISCLASSIFIED,
        stress=STRESS,
    log:
        LOGS / "main/{dataset}/collect/{model}.log",
    # Ahead of other short jobs, so that every dataset's figures can be drawn at once.
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=4),
    params:
        **stage("collect", {"seed": MAIN.seed}),
    shell:
        "{params.command} {log:q}"
