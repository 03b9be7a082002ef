rule download:
    """Fetch everything that the config's datasets need."""
    input:
        [path for dataset in MAIN.datasets for path in MAIN.manifests(dataset)],


rule prepare:
    """Read and check every dataset."""
    input:
        [MAIN.prepared(dataset) for dataset in MAIN.datasets],


rule download_dataset:
    output:
        manifest=WORK / "{analysis}/{dataset}/manifest.json",
    log:
        LOGS / "{analysis}/{dataset}/download.log",
    priority: FIRST
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage(
            "download",
            lambda w: {"spec": source_of(w)},
            untracked=DOWNLOADS,
            files=lambda w: local_inputs(source_of(w)),
            tolerant=is_tolerant,
        ),
    shell:
        "{params.command} {log:q}"


rule prepare_dataset:
    input:
        manifests=lambda w: analysis_of(w).manifests(w.dataset),
    output:
        dataset=WORK / "{analysis}/{dataset}/dataset.bin",
    log:
        LOGS / "{analysis}/{dataset}/prepare.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, lambda w: shape_of(w).samples, copies=32),
    params:
        **stage(
            "prepare",
            lambda w: {"spec": source_of(w)},
            untracked=DOWNLOADS,
            files=lambda w: local_inputs(source_of(w)),
            skip=unused_readers,
            tolerant=is_tolerant,
        ),
    shell:
        "{params.command} {log:q}"
