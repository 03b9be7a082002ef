from invarix.jobs import transcriptome

TRANSCRIPTOME_FOLDER = RESULTS / "transcriptome_study"
TRANSCRIPTOME = add_analysis(
    "transcriptome_study",
    transcriptome.runnable(config["transcriptome_study"]),
    config["transcriptome_study"]["models"],
    scores_only=True,
    tolerant=True,
)


rule transcriptome_study:
    """Compare the SVMs with reference classifiers on a list of datasets (Lausser et al.)."""
    input:
        lambda w: TRANSCRIPTOME.files(),
        TRANSCRIPTOME_FOLDER / "report.html",


rule transcriptome_tables:
    input:
        prepared=lambda w: list(map(TRANSCRIPTOME.prepared, TRANSCRIPTOME.datasets)),
        held_out=lambda w: [
            path
            for pair in TRANSCRIPTOME.pairs()
            for path in TRANSCRIPTOME.held_out(*pair)
        ],
    output:
        accuracy=TRANSCRIPTOME_FOLDER / "accuracy.tsv",
        datasets=TRANSCRIPTOME_FOLDER / "datasets.tsv",
        failures=TRANSCRIPTOME_FOLDER / "failures.tsv",
    log:
        LOGS / "transcriptome_study/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage(
            "transcriptome_tables",
            {
                "specs": list(TRANSCRIPTOME.datasets.values()),
                "models": [model["name"] for model in TRANSCRIPTOME.models.values()],
                "unavailable": transcriptome.unavailable(
                    config["transcriptome_study"]
                ),
            },
        ),
    shell:
        "{params.command} {log:q}"


rule transcriptome_report:
    input:
        **rules.transcriptome_tables.output,
    output:
        page=TRANSCRIPTOME_FOLDER / "report.html",
        figure=TRANSCRIPTOME_FOLDER / "figure5.svg",
        comparisons=TRANSCRIPTOME_FOLDER / "comparisons.tsv",
        signatures=TRANSCRIPTOME_FOLDER / "signatures.tsv",
    log:
        LOGS / "transcriptome_study/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage(
            "transcriptome_report",
            {"protocol": config["transcriptome_study"]["protocol"]},
        ),
    shell:
        "{params.command} {log:q}"
