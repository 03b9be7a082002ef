include: "workflow/Snakefile"


# An included file cannot set the default target.
if not IS_MODULE:
    workflow.default_target = "all"
