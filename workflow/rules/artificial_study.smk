from invarix.jobs import artificial

ARTIFICIAL_FOLDER = RESULTS / "artificial_study"
with plain_errors():
    ARTIFICIAL_GRID = artificial.whole_grid(config["artificial_study"], config["seed"])
ARTIFICIAL_JOBS = artificial.job_grids(ARTIFICIAL_GRID)
ARTIFICIAL_PART = f"{WORK}/artificial_study/cells/{{part}}.tsv"
SVM_MODULES = modules_of({"model": "svm-l2-none"})


rule artificial_study:
    """Test the ten SVMs on Gaussian classes, clean and under noise (Lausser et al.)."""
    input:
        expand(ARTIFICIAL_PART, part=ARTIFICIAL_JOBS),
        ARTIFICIAL_FOLDER / "report.html",


rule artificial_cells:
    output:
        accuracy=ARTIFICIAL_PART,
    log:
        LOGS / "artificial_study/cells/{part}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        **stage(
            "artificial_cells",
            lambda w: {"grid": ARTIFICIAL_JOBS[w.part]},
            modules=SVM_MODULES,
        ),
    shell:
        "{params.command} {log:q}"


rule artificial_table:
    input:
        parts=expand(ARTIFICIAL_PART, part=ARTIFICIAL_JOBS),
    output:
        accuracy=ARTIFICIAL_FOLDER / "accuracy.tsv",
    log:
        LOGS / "artificial_study/table.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("artificial_table"),
    shell:
        "{params.command} {log:q}"


rule artificial_report:
    input:
        accuracy=rules.artificial_table.output.accuracy,
    output:
        page=ARTIFICIAL_FOLDER / "report.html",
        comparison=ARTIFICIAL_FOLDER / "paper_comparison.tsv",
        figures=expand(
            ARTIFICIAL_FOLDER / "figure{number}.svg", number=["2", "3", "4a", "4b"]
        ),
    log:
        LOGS / "artificial_study/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("artificial_report", {"grid": ARTIFICIAL_GRID}),
    shell:
        "{params.command} {log:q}"


rule artificial_readings:
    """Repeat the class-wise experiment under other readings of the paper's protocol."""
    output:
        readings=ARTIFICIAL_FOLDER / "readings.tsv",
    log:
        LOGS / "artificial_study/readings.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(seconds=lambda w: config["artificial_study"]["reading_repeats"]),
    params:
        **stage(
            "artificial_readings",
            {
                "grid": artificial.readings_grid(
                    config["artificial_study"], config["seed"]
                )
            },
            modules=SVM_MODULES,
        ),
    shell:
        "{params.command} {log:q}"
