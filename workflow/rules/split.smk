rule split:
    """Draw the folds of every dataset."""
    input:
        [MAIN.splits(dataset) for dataset in MAIN.datasets],


rule split_dataset:
    input:
        dataset=WORK / "{analysis}/{dataset}/dataset.bin",
    output:
        splits=WORK / "{analysis}/{dataset}/splits.bin",
    log:
        LOGS / "{analysis}/{dataset}/split.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=1),
    params:
        **stage(
            "split",
            lambda w: {
                "folds": analysis_of(w).cross_validation["folds"],
                "repeats": analysis_of(w).cross_validation["repeats"],
                "seed": analysis_of(w).seed,
            },
            tolerant=is_tolerant,
        ),
    shell:
        "{params.command} {log:q}"
