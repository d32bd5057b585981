FIGURE = f"{ROOT}/figures/{{experiment}}/{{figure}}"


rule figure:
    input:
        data=pattern("tables", "{experiment}"),
    output:
        report(f"{FIGURE}.png", caption="../report/figure.rst", category="{experiment}"),
        f"{FIGURE}.pdf",
    log:
        log_of("figures", "{experiment}/{figure}"),
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        job=job(jobs.figure_job),
        title=lambda wildcards: study.config["figures"][wildcards.figure]["title"],
        caption=lambda wildcards: study.config["figures"][wildcards.figure].get("caption", ""),
    shell:
        STAGE


def page_inputs(*sections):
    figures = [
        f"{FIGURE}.png".format(experiment=name, figure=figure)
        for name in study.names(*sections)
        for figure in study.experiments[name]["figures"]
    ]
    datasets = study.names("datasets") if "datasets" in sections else []
    pages = [f"{ROOT}/datasets/{name}/report.html" for name in datasets]
    return tables_of(*sections) + figures + pages


rule study_report:
    input:
        data=page_inputs("experiments", "datasets"),
    output:
        f"{ROOT}/report.html",
    log:
        log_of("report", "study"),
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        job=job(lambda study, _: jobs.report_job(study, "experiments", "datasets")),
    shell:
        STAGE


use rule study_report as benchmark with:
    input:
        data=page_inputs("benchmarks"),
    output:
        f"{ROOT}/benchmark.html",
    log:
        log_of("report", "benchmark"),
    params:
        job=job(lambda study, _: jobs.report_job(study, "benchmarks")),
