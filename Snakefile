rule all:
    default_target: True
    input:
        lambda _: rules.study_report.output,


include: "workflow/Snakefile"
