MEASURED = f"{WORK}/{{analysis}}/{{dataset}}/measured.npz"
DATASET = f"{WORK}/{{analysis}}/{{dataset}}/dataset.npz"
SPLITS = f"{WORK}/{{analysis}}/{{dataset}}/splits.npz"
MAIN_MEASURED, MAIN_DATASET, MAIN_SPLITS = (
    pattern.replace("{analysis}", "main") for pattern in (MEASURED, DATASET, SPLITS)
)
NORMALISED = f"{RESULTS}/{{dataset}}/normalised.tsv.gz"
RANKING = f"{RESULTS}/{{dataset}}/ranking.tsv"
# A target lists its intermediate files, or Snakemake would overlook a missing one.
PREPARED = MAIN.each("measured.npz", "dataset.npz", "splits.npz")


rule download:
    """Fetch everything that the config's datasets need."""
    input:
        [path for dataset in MAIN.datasets for path in MAIN.manifests(dataset)],


rule prepare:
    """Read and check every dataset."""
    input:
        MAIN.each("measured.npz", "dataset.npz"),


rule normalise:
    """Write what the models see: the values after RMA, depth normalisation and the log."""
    input:
        MAIN.each("measured.npz"),
        expand(NORMALISED, dataset=list(MAIN.datasets)),


rule rank_genes:
    """Rank each dataset's features by their signal-to-noise ratio."""
    input:
        MAIN.each("measured.npz"),
        expand(RANKING, dataset=list(MAIN.datasets)),


rule split:
    """Draw the folds of every dataset."""
    input:
        PREPARED,


rule download_dataset:
    input:
        lambda w: user_inputs(files_of(w)),
    output:
        manifest=WORK / "{analysis}/{dataset}/manifest.json",
    log:
        LOGS / "{analysis}/{dataset}/download.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/download.benchmark.txt"
    priority: FIRST
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("prepare.download", source_modules),
        content=lambda w: FINGERPRINTS.of_inputs(files_of(w)),
        spec=lambda w: as_json(spec_of(w).measuring()),
        downloads=DOWNLOADS,
        tolerant=is_tolerant,
    shell:
        "{params.job} prepare.download --log {log:q} --spec {params.spec:q}"
        " --manifest {output.manifest:q} {params.downloads} --tolerant {params.tolerant:q}"


rule measure_dataset:
    """Read the values of the chosen samples. For raw arrays this is RMA."""
    input:
        files=lambda w: user_inputs(files_of(w)),
        manifests=lambda w: analysis_of(w).manifests(w.dataset),
        quantifications=quantifications_of,
        studies=lambda w: analysis_of(w).study_files(w.dataset),
        checked=lambda w: (
            [f"{WORK}/main/{w.dataset}/sheet.checked"] if spec_of(w).reads else []
        ),
    output:
        measured=MEASURED,
    log:
        LOGS / "{analysis}/{dataset}/measure.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/measure.benchmark.txt"
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: lambda w: 4 if spec_of(w).cel or spec_of(w).geo_files == "cel" else 1
    resources:
        **needs(shape_of, lambda w: shape_of(w).samples, copies=32),
    params:
        job=JOB,
        code=code_of("prepare.measure", source_modules),
        content=lambda w: FINGERPRINTS.of_inputs(files_of(w)),
        spec=lambda w: as_json(spec_of(w).measuring()),
        downloads=DOWNLOADS,
        tolerant=is_tolerant,
    shell:
        "{params.job} prepare.measure --log {log:q} --threads {threads}"
        " --spec {params.spec:q} --manifests {input.manifests:q}"
        " --quantifications {input.quantifications:q} --studies {input.studies:q}"
        " --measured {output.measured:q} {params.downloads} --tolerant {params.tolerant:q}"


rule prepare_dataset:
    """Add the study's design: its subjects and batches."""
    input:
        measured=MEASURED,
    output:
        dataset=DATASET,
    log:
        LOGS / "{analysis}/{dataset}/prepare.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/prepare.benchmark.txt"
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=4),
    params:
        job=JOB,
        code=code_of("prepare.design"),
        spec=lambda w: as_json(spec_of(w).describing()),
        tolerant=is_tolerant,
    shell:
        "{params.job} prepare.design --log {log:q} --spec {params.spec:q}"
        " --measured {input.measured:q} --dataset {output.dataset:q}"
        " --tolerant {params.tolerant:q}"


rule normalise_dataset:
    input:
        measured=MAIN_MEASURED,
    output:
        table=NORMALISED,
    log:
        LOGS / "main/{dataset}/normalise.log",
    benchmark:
        LOGS / "main/{dataset}/normalise.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=4),
    params:
        job=JOB,
        code=code_of("prepare.normalise"),
    shell:
        "{params.job} prepare.normalise --log {log:q} --measured {input.measured:q}"
        " --table {output.table:q}"


rule rank_dataset:
    input:
        measured=MAIN_MEASURED,
    output:
        table=RANKING,
    log:
        LOGS / "main/{dataset}/rank_genes.log",
    benchmark:
        LOGS / "main/{dataset}/rank_genes.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=6),
    params:
        job=JOB,
        code=code_of("prepare.rank_genes"),
    shell:
        "{params.job} prepare.rank_genes --log {log:q} --measured {input.measured:q}"
        " --table {output.table:q}"


rule split_dataset:
    input:
        dataset=DATASET,
    output:
        splits=SPLITS,
    log:
        LOGS / "{analysis}/{dataset}/split.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/split.benchmark.txt"
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=1),
    params:
        job=JOB,
        code=code_of("prepare.split"),
        folds=MAIN.folds,
        repeats=MAIN.repeats,
        seed=MAIN.seed,
        tolerant=is_tolerant,
    shell:
        "{params.job} prepare.split --log {log:q} --dataset {input.dataset:q}"
        " --folds {params.folds:q} --repeats {params.repeats:q} --seed {params.seed:q}"
        " --splits {output.splits:q} --tolerant {params.tolerant:q}"
