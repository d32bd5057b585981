"""What each rule's stage is told. A job holds all that decides its result, and nothing else."""

from pathlib import Path
from typing import Any

from lagwise.stages.job import Job
from lagwise.study import paths
from lagwise.study.config import DATASET_METHOD, Config
from lagwise.study.fingerprint import fingerprint
from lagwise.study.plan import GENERATORS, Study

WORKFLOW_KEYS = ("truth", "bootstrap_block")
LOOK_KEYS = ("label", "colour", "told")
ORDER_KEYS = ("lags", "max_lags")
FITTING_KEYS = ("forbidden", "required", "tiers", "settings", "seed")
SCORERS = {
    "linear": "lagwise.evaluate.linear:score_fit",
    "influence": "lagwise.evaluate.networks:score_fit",
}


def stamped(stage: str, job: Job, *functions: str, pins: str | None = None) -> Job:
    """`job` with a hash of the code that runs it, so that an edit reruns it."""
    modules = (f"lagwise.stages.{stage}", *(name.partition(":")[0] for name in functions))
    folder = Path(job["folder"]) if job.get("folder") else None
    return job | {
        "stage": stage,
        "code": fingerprint(modules, folder, Path(pins) if pins else None),
    }


def simulate_job(study: Study, shard: Any) -> Job:
    experiment = study.experiments[shard["experiment"]]
    generator = GENERATORS[experiment["generator"]]
    job = {
        "generator": generator.function,
        "observe": f"lagwise.simulate.observe:observe_{generator.family}",
        "settings": experiment["settings"],
        "cells": study.cells(shard),
        "seeds": paths.members(shard["seeds"]),
    }
    return stamped("simulate", job, job["generator"], job["observe"])


def mask_job(study: Study, shard: Any) -> Job:
    return stamped("mask", {"masks": paths.cells_of(paths.parse(shard["mask"]))})


def fit_job(study: Study, shard: Any) -> Job:
    experiment, method = study.experiments[shard["experiment"]], study.methods[shard["method"]]
    function, folder = method["function"], None
    if ".py:" in function:
        file, name = function.split(":")
        function, folder = f"{Path(file).stem}:{name}", str(Path(file).parent)
    generator, settings = study.generator(shard), method["settings"]
    if generator is None and shard["method"] == DATASET_METHOD:
        options = _options(study, shard["experiment"])
        settings = {key: options[key] for key in (*ORDER_KEYS, *FITTING_KEYS) if key in options}
    python = f"{study.environment(shard['method'])}/bin/python" if "pins" in method else None
    job = {
        "function": function,
        "folder": folder,
        "settings": settings,
        "told": method["told"],
        "timeout": experiment["timeout"],
        "keep_model": generator is None or study.simulates_networks(shard),
        "python": python,
    }
    return stamped("fit", job, function, pins=method.get("pins"))


def score_job(study: Study, shard: Any) -> Job:
    generator = study.generator(shard)
    job = {
        "labels": {"experiment": shard["experiment"], "method": shard["method"]},
        "settings": study.experiments[shard["experiment"]]["settings"],
        "matched": generator.matched if generator else "summary",
        "scorer": SCORERS[generator.family] if generator else None,
    }
    if study.simulates_networks(shard):
        job["particles"] = study.config["particles"]
    return stamped("score", job, *([job["scorer"]] if generator else []))


def reference_job(study: Study, shard: Any) -> Job:
    return stamped("reference", {"particles": study.config["particles"]})


def collect_job(study: Study, shard: Any) -> Job:
    return stamped("collect", {"experiment": shard["experiment"]})


def compile_job(study: Study, shard: Any) -> Job:
    return {"stage": "compile", "module": shard["module"]}


def figure_job(study: Study, shard: Any) -> Job:
    name, figure = shard["experiment"], shard["figure"]
    spec = study.config["figures"][figure]
    return stamped("figure", {"figure": spec, "methods": _looks(study, name)})


def _looks(study: Study, name: str) -> list[Config]:
    return [
        {"name": method, **{key: study.methods[method].get(key) for key in LOOK_KEYS}}
        for method in study.experiments[name]["methods"]
    ]


def report_job(study: Study, *sections: str) -> Job:
    parts, scored = [], study.scored(*sections)
    for name in study.names(*sections):
        experiment = study.experiments[name]
        axes = [axis for grid in experiment["grid"] for axis in grid]
        axes += ["mask", *(it for grid in experiment["masks"] for it in grid if it != "kind")]
        part = {
            "name": name,
            "about": experiment.get("about", ""),
            "is_dataset": "dataset" in experiment,
            "is_scored": name in scored,
            "axes": list(dict.fromkeys(axes)),
            "figures": [study.config["figures"][it] | {"name": it} for it in experiment["figures"]],
            "methods": _looks(study, name),
        }
        parts.append(part)
    return stamped("report", {"name": study.config["name"], "parts": parts})


def _options(study: Study, name: str, *, without: tuple[str, ...] = ()) -> Config:
    """A data set's entry, less the keys that only the workflow reads and those `without`."""
    dataset = study.experiments[name]["dataset"]
    return {key: it for key, it in dataset.items() if key not in (*WORKFLOW_KEYS, *without)}


def import_job(study: Study, shard: Any) -> Job:
    name = shard["experiment"]
    options = _options(study, name, without=(*FITTING_KEYS, "bootstrap"))
    truth = study.experiments[name]["dataset"].get("truth")
    return stamped("import_table", {"options": options, "truth": truth})


def bootstrap_job(study: Study, shard: Any) -> Job:
    name, block = shard["experiment"], shard["seeds"]
    job = {"replicates": paths.members(block), "seed": _options(study, name).get("seed", 0)}
    return stamped("bootstrap", job, study.methods[DATASET_METHOD]["function"])


def dataset_report_job(study: Study, shard: Any) -> Job:
    name = shard["experiment"]
    job = {"name": name, "options": _options(study, name)}
    return stamped("dataset_report", job, study.methods[DATASET_METHOD]["function"])
