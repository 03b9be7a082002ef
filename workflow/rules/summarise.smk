SUMMARY = f"{RESULTS}/summary.tsv"


rule summarise:
    """Write summary.tsv."""
    input:
        MAIN.files(),
        SUMMARY,


rule summary_table:
    input:
        held_out=[path for pair in MAIN.pairs() for path in MAIN.held_out(*pair)],
    output:
        summary=SUMMARY,
    log:
        LOGS / "main/summarise.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        # Snakemake ignores the order of inputs, which here is the order of rows.
        **stage("summarise", {"order": MAIN.pairs()}),
    shell:
        "{params.command} {log:q}"
