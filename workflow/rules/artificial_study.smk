ARTIFICIAL_SETTINGS = SETTINGS["artificial_study"]
ARTIFICIAL_FOLDER = RESULTS / "artificial_study"
with plain_errors():
    ARTIFICIAL_GRID = papers.whole_grid(ARTIFICIAL_SETTINGS, MAIN.seed)
ARTIFICIAL_JOBS = papers.job_grids(ARTIFICIAL_GRID)
ARTIFICIAL_PART = f"{WORK}/artificial_study/cells/{{part}}.tsv"


rule artificial_study:
    """Test the ten SVMs on Gaussian classes, clean and under noise (Lausser et al.)."""
    input:
        expand(ARTIFICIAL_PART, part=list(ARTIFICIAL_JOBS)),
        ARTIFICIAL_FOLDER / "report.html",


rule artificial_cells:
    output:
        accuracy=ARTIFICIAL_PART,
    log:
        LOGS / "artificial_study/cells/{part}.log",
    benchmark:
        LOGS / "artificial_study/cells/{part}.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    params:
        job=JOB,
        code=code_of("papers.artificial_cells", svm_modules),
        grid=lambda w: as_json(ARTIFICIAL_JOBS[w.part]),
    shell:
        "{params.job} papers.artificial_cells --log {log:q} --grid {params.grid:q}"
        " --accuracy {output.accuracy:q}"


rule artificial_report:
    input:
        parts=expand(ARTIFICIAL_PART, part=list(ARTIFICIAL_JOBS)),
    output:
        page=ARTIFICIAL_FOLDER / "report.html",
        accuracy=ARTIFICIAL_FOLDER / "accuracy.tsv",
        comparison=ARTIFICIAL_FOLDER / "paper_comparison.tsv",
        figures=expand(
            ARTIFICIAL_FOLDER / "figure{number}.svg", number=["2", "3", "4a", "4b"]
        ),
    log:
        LOGS / "artificial_study/report.log",
    benchmark:
        LOGS / "artificial_study/report.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("papers.artificial_report"),
        grid=lambda w: as_json(ARTIFICIAL_GRID),
        folder=subpath(output.page, parent=True),
    shell:
        "{params.job} papers.artificial_report --log {log:q} --parts {input.parts:q}"
        " --grid {params.grid:q} --folder {params.folder:q}"


rule artificial_readings:
    """Repeat the class-wise experiment under other readings of the paper's protocol."""
    output:
        readings=ARTIFICIAL_FOLDER / "readings.tsv",
    log:
        LOGS / "artificial_study/readings.log",
    benchmark:
        LOGS / "artificial_study/readings.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(seconds=lambda w: ARTIFICIAL_SETTINGS["reading_repeats"]),
    params:
        job=JOB,
        code=code_of("papers.artificial_readings", svm_modules),
        grid=lambda w: as_json(papers.readings_grid(ARTIFICIAL_SETTINGS, MAIN.seed)),
    shell:
        "{params.job} papers.artificial_readings --log {log:q} --grid {params.grid:q}"
        " --readings {output.readings:q}"
