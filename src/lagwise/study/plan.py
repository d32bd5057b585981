"""The shards of a study: which files there are, and what each one's job is."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from lagwise.errors import InputError
from lagwise.study import paths
from lagwise.study.config import Config, checked
from lagwise.study.fingerprint import fingerprint
from lagwise.study.scaffold import PROJECT

Job = dict[str, Any]


@dataclass(frozen=True)
class Generator:
    """A simulator, its family, and which edges count: at lag 0, lag by lag, or pair by pair."""

    function: str
    family: str
    matched: str


GENERATORS = {
    "cgp": Generator("lagwise.simulate.linear:simulate_cgp", "linear", "instant"),
    "free_lags": Generator("lagwise.simulate.linear:simulate_free_lags", "linear", "lagged"),
    "hidden_drivers": Generator(
        "lagwise.simulate.drivers:simulate_hidden_drivers", "linear", "summary"
    ),
    "influence": Generator("lagwise.simulate.influence:simulate_influence", "influence", "summary"),
}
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


class Study:
    """A checked config. Methods that take `shard` want the wildcards of a path."""

    def __init__(self, written: Config) -> None:
        self.config = checked(written, PROJECT / "workflow")
        self.experiments: Config = self.config["experiments"]
        self.methods: Config = self.config["methods"]
        self.root = f"results/{self.config['name']}"

    def names(self, *sections: str) -> list[str]:
        return [name for name, it in self.experiments.items() if it["section"] in sections]

    def scored(self, *sections: str) -> list[str]:
        """Those of `names` that have a truth."""
        tables = {name: self.experiments[name].get("dataset") for name in self.names(*sections)}
        return [name for name, table in tables.items() if table is None or "truth" in table]

    def shards(self, name: str) -> list[dict[str, str]]:
        experiment = self.experiments[name]
        masks = [paths.spell(it) for it in paths.split(experiment["masks"], experiment["together"])]
        seeds = paths.blocks(experiment["seeds"], experiment["seed_block"])
        shards = []
        for method in experiment["methods"]:
            limits = experiment["up_to"].get(method, {})
            grids = [
                {axis: [v for v in vs if v <= limits.get(axis, v)] for axis, vs in grid.items()}
                for grid in experiment["grid"]
            ]
            grids = paths.split([it for it in grids if all(it.values())], experiment["together"])
            shards += [
                {"experiment": name, "cells": cells, "mask": mask, "method": method, "seeds": block}
                for cells in dict.fromkeys(map(paths.spell, grids))
                for mask in masks
                for block in seeds
            ]
        return shards

    def generator(self, shard: Any) -> Generator | None:
        return GENERATORS.get(self.experiments[shard["experiment"]].get("generator"))

    def cells(self, shard: Any) -> list[paths.Cell]:
        grid = paths.parse(shard["cells"])
        axes = [sorted(it) for it in self.experiments[shard["experiment"]]["grid"]]
        if sorted(grid) not in axes:
            raise InputError(f"The path's {shard['cells']} should give values for {axes[0]}.")
        return paths.cells_of(grid)

    def simulate_job(self, shard: Any) -> Job:
        experiment = self.experiments[shard["experiment"]]
        generator = GENERATORS[experiment["generator"]]
        job = {
            "generator": generator.function,
            "observe": f"lagwise.simulate.observe:observe_{generator.family}",
            "settings": experiment["settings"],
            "cells": self.cells(shard),
            "seeds": paths.members(shard["seeds"]),
        }
        return stamped("simulate", job, job["generator"], job["observe"])

    def mask_job(self, shard: Any) -> Job:
        return stamped("mask", {"masks": paths.cells_of(paths.parse(shard["mask"]))})

    def fit_job(self, shard: Any) -> Job:
        experiment, method = self.experiments[shard["experiment"]], self.methods[shard["method"]]
        function, folder = method["function"], None
        if ".py:" in function:
            file, name = function.split(":")
            function, folder = f"{Path(file).stem}:{name}", str(Path(file).parent)
        generator, settings = self.generator(shard), method["settings"]
        if generator is None and shard["method"] == "lagwise":
            options = self.options(shard["experiment"])
            settings = {key: options[key] for key in (*ORDER_KEYS, *FITTING_KEYS) if key in options}
        job = {
            "function": function,
            "folder": folder,
            "settings": settings,
            "told": method["told"],
            "timeout": experiment["timeout"],
            "keep_model": generator is None or generator.family == "influence",
            "python": f"{self.environment(shard['method'])}/bin/python"
            if "pins" in method
            else None,
        }
        return stamped("fit", job, function, pins=method.get("pins"))

    def environment(self, method: str) -> str:
        """Named after its pins too, so that it is built anew when they change."""
        pins = Path(self.methods[method]["pins"])
        return f"{self.config['environments']}/{pins.stem}-{fingerprint((), None, pins)[:8]}"

    def install_options(self, pins: str) -> list[str]:
        # Our files pin every package, some against what another declares.
        is_ours = Path(pins).parent == PROJECT / "envs"
        return ["--requirement", pins, *(["--no-deps"] if is_ours else ["pandas", "pyarrow"])]

    def score_job(self, shard: Any) -> Job:
        generator = self.generator(shard)
        job = {
            "labels": {"experiment": shard["experiment"], "method": shard["method"]},
            "settings": self.experiments[shard["experiment"]]["settings"],
            "matched": generator.matched if generator else "summary",
            "scorer": SCORERS[generator.family] if generator else None,
        }
        if generator and generator.family == "influence":
            job["particles"] = self.config["particles"]
        return stamped("score", job, *([job["scorer"]] if generator else []))

    def figure_job(self, name: str, figure: str) -> Job:
        spec = self.config["figures"][figure]
        return stamped("figure", {"figure": spec, "methods": self._looks(name)})

    def _looks(self, name: str) -> list[Config]:
        return [
            {"name": method, **{key: self.methods[method].get(key) for key in LOOK_KEYS}}
            for method in self.experiments[name]["methods"]
        ]

    def report_job(self, *sections: str) -> Job:
        parts = []
        for name in self.names(*sections):
            experiment = self.experiments[name]
            axes = [axis for grid in experiment["grid"] for axis in grid]
            axes += ["mask", *(it for grid in experiment["masks"] for it in grid if it != "kind")]
            part = {
                "name": name,
                "about": experiment.get("about", ""),
                "is_dataset": "dataset" in experiment,
                "is_scored": name in self.scored(*sections),
                "axes": list(dict.fromkeys(axes)),
                "figures": [
                    self.config["figures"][it] | {"name": it} for it in experiment["figures"]
                ],
                "methods": self._looks(name),
            }
            parts.append(part)
        return stamped("report", {"name": self.config["name"], "parts": parts})

    def options(self, name: str, *, without: tuple[str, ...] = ()) -> Config:
        """A data set's entry, less the keys that only the workflow reads and those `without`."""
        dataset = self.experiments[name]["dataset"]
        return {key: it for key, it in dataset.items() if key not in (*WORKFLOW_KEYS, *without)}

    def dataset_files(self, name: str) -> list[str]:
        entries = (
            self.experiments[name]["dataset"].get(it) for it in ("path", "processes", "truth")
        )
        return [entry for entry in entries if isinstance(entry, str)]

    def import_job(self, name: str) -> Job:
        options = self.options(name, without=(*FITTING_KEYS, "bootstrap"))
        truth = self.experiments[name]["dataset"].get("truth")
        return stamped("import_table", {"options": options, "truth": truth})

    def main_shard(self, name: str) -> dict[str, str]:
        """The fit behind a data set's report: ours, to the table as it is."""
        return self.shards(name)[0] | {"mask": paths.spell({"kind": ["none"]})}

    def replicate_blocks(self, name: str) -> list[str]:
        dataset = self.experiments[name]["dataset"]
        return paths.blocks(dataset["bootstrap"], dataset["bootstrap_block"])

    def bootstrap_job(self, name: str, block: str) -> Job:
        job = {"replicates": paths.members(block), "seed": self.options(name).get("seed", 0)}
        return stamped("bootstrap", job, self.methods["lagwise"]["function"])

    def dataset_report_job(self, name: str) -> Job:
        job = {"name": name, "options": self.options(name)}
        return stamped("dataset_report", job, self.methods["lagwise"]["function"])

    def demand(self, shard: Any) -> tuple[int, float]:
        """A shard's number of runs, and the size of the largest (rows x columns x lags)."""
        experiment = self.experiments[shard["experiment"]]
        masks = paths.cells_of(paths.parse(shard.get("mask", paths.NO_AXES)))
        if "dataset" in experiment:
            runs = len(masks) * len(paths.members(shard.get("seeds", "0")))
            return runs, Path(experiment["dataset"]["path"]).stat().st_size
        cells = [experiment["settings"] | cell for cell in self.cells(shard)]
        return len(cells) * len(masks) * len(paths.members(shard["seeds"])), max(map(_size, cells))

    def memory_mb(self, shard: Any, attempt: int) -> int:
        runs, size = self.demand(shard)
        return attempt * ceil(1000 + size * (12 * runs + 300) / 1e6)

    def minutes(self, shard: Any, attempt: int) -> int:
        runs, size = self.demand(shard)
        default = "lagwise" if self.generator(shard) is None else None
        effort = self.methods.get(shard.get("method", default), {}).get("effort", 1)
        seconds = min(effort * (1 + size / 1e5), self.experiments[shard["experiment"]]["timeout"])
        return attempt * ceil(5 + runs * seconds / 60)


def _size(settings: paths.Cell) -> int:
    rows = settings.get("n_steps") or settings["n_sequences"] * settings.get("n_slices", 5)
    leaves = settings.get("n_processes", 10) * settings.get("n_leaves", 5)
    columns = settings.get("n_variables", 10) if "n_steps" in settings else leaves
    return int(rows * columns * (settings["lags"] + 1))
