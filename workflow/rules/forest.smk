rule grow_trees:
    input:
        dataset=WORK / "{analysis}/{dataset}/dataset.bin",
        splits=WORK / "{analysis}/{dataset}/splits.bin",
    output:
        grown=WORK / "{analysis}/{dataset}/trees/{trees}/{block}.bin",
    log:
        LOGS / "{analysis}/{dataset}/trees/{trees}/{block}.log",
    wildcard_constraints:
        trees=r"\d+-\d+",
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, lambda w: 100 * fold_seconds(shape_of(w), "forest")),
    params:
        **stage(
            "grow_trees",
            lambda w: {
                "block": w.block,
                "trees": w.trees,
                "seed": analysis_of(w).seed,
                "scores_only": analysis_of(w).scores_only,
            },
            tolerant=is_tolerant,
        ),
    shell:
        "{params.command} {log:q}"
