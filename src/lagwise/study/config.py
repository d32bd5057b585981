"""Checks a study's config, names the first fault, and fills in what was left out."""

import ast
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from lagwise.errors import InputError
from lagwise.study import paths
from lagwise.study.fingerprint import module_file

Config = dict[str, Any]
DATASET_METHOD = "lagwise"  # what `lagwise fit` does, with the data set's options as its settings
CONTROLS = ["correlation", "every_edge"]
PEERS = {
    "linear": ["varlingam_scaled", "varlingam_ica_scaled", "pcmci", *CONTROLS],
    "influence": CONTROLS,
}


def read_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _unknown(where: str, name: Any, known: Any) -> InputError:
    close = get_close_matches(str(name), list(known), 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(sorted(known))}."
    return InputError(f"Config, {where}: {name!r} is unknown. {hint}")


def _require_known(where: str, names: Any, known: Any) -> None:
    for name in names:
        if name not in known:
            raise _unknown(where, name, known)


class Checker:
    """Checks parts of a config against the definitions in `config.schema.yaml`."""

    def __init__(self, workflow: Path) -> None:
        self.definitions = read_yaml(workflow / "schemas" / "config.schema.yaml")["$defs"]

    def check(self, value: Any, definition: str, where: str = "") -> None:
        schema = {"$ref": f"#/$defs/{definition}", "$defs": self.definitions}
        errors = list(Draft202012Validator(schema).iter_errors(value))
        # A misspelt key explains the missing key that comes with it.
        misspelt = [error for error in errors if error.validator == "additionalProperties"]
        if (error := best_match(misspelt or errors)) is None:
            return
        place = ".".join(filter(None, [where, *map(str, error.absolute_path)])) or "top level"
        if misspelt:
            _require_known(place, error.instance, error.schema["properties"])
        raise InputError(f"Config, {place}: {error.message}.")

    def with_defaults(self, value: Config, definition: str) -> Config:
        properties = self.definitions[definition]["properties"]
        return {key: it["default"] for key, it in properties.items() if "default" in it} | value


def _check_function(where: str, method: Config) -> None:
    """Reads the function's source, as it may need another environment to be imported."""
    module, name = method["function"].split(":")
    file = Path(module) if module.endswith(".py") else module_file(module)
    if file is None:
        raise InputError(f"Config, {where}.function: write it as path/to/file.py:function.")
    _require_file(f"{where}.function", str(file))
    try:
        tree = ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise InputError(f"Config, {where}: {file}, line {error.lineno}: {error.msg}.") from None
    functions = {node.name: node.args for node in tree.body if isinstance(node, ast.FunctionDef)}
    _require_known(f"{where}.function", [name], functions)
    if functions[name].kwarg is None:
        accepted = [*functions[name].args[2:], *functions[name].kwonlyargs]
        _require_known(f"{where}.settings", method["settings"], [it.arg for it in accepted])


def _require_file(where: str, file: str) -> None:
    if not Path(file).is_file():
        raise InputError(f"Config, {where}: there is no file {file}.")


def _methods(written: Config, workflow: Path, checker: Checker) -> Config:
    methods = read_yaml(workflow / "methods.yaml")
    for name, entry in written.items():
        where = f"methods.{name}"
        base = entry.get("like", name)
        if "like" in entry:
            _require_known(f"{where}.like", [base], methods)
        inherited = {} if "function" in entry else methods.get(base, {})
        if base != name:
            inherited = {key: it for key, it in inherited.items() if key not in ("label", "colour")}
        settings = inherited.get("settings", {}) | entry.get("settings", {})
        methods[name] = method = inherited | entry | {"settings": settings}
        if "function" not in method:
            raise InputError(f"Config, {where}: give a `function`, or a method that it is `like`.")
        _check_function(where, method)
        if method["function"] in checker.definitions:
            checker.check(settings, method["function"], f"{where}.settings")
    for name, method in methods.items():
        methods[name] = method = {"label": name} | checker.with_defaults(method, "method")
        if environment := method.get("environment"):
            is_path = environment.endswith(".txt")
            pins = environment if is_path else f"{workflow.parent}/envs/{environment}.txt"
            _require_file(f"methods.{name}.environment", pins)
            method["pins"] = pins
    return methods


def _experiment(where: str, written: Config, config: Config, checker: Checker) -> Config:
    inherited = {key: config[key] for key in ("seeds", "seed_block", "timeout")}
    experiment = inherited | checker.with_defaults(written, "experiment")
    masks = [{"kind": mask} if isinstance(mask, str) else mask for mask in experiment["masks"]]
    experiment |= {"grid": paths.as_grids(experiment["grid"]), "masks": paths.as_grids(masks)}
    for grid in experiment["grid"] if "generator" in experiment else []:
        for cell in paths.cells_of(grid):
            definition = f"generator_{experiment['generator']}"
            checker.check(experiment["settings"] | cell, definition, f"{where} (settings and grid)")
    for grid in experiment["masks"]:
        for mask in paths.cells_of(grid):
            checker.check(mask, "mask", f"{where}.masks")
            checker.check(mask, f"mask_{mask['kind']}", f"{where}.masks")
    axes = {axis for grid in experiment["grid"] + experiment["masks"] for axis in grid}
    _require_known(f"{where}.together", experiment["together"], axes)
    _require_known(f"{where}.methods", experiment["methods"], config["methods"])
    _require_known(f"{where}.figures", experiment["figures"], config["figures"])
    _require_known(f"{where}.up_to", experiment["up_to"], experiment["methods"])
    for method, limits in experiment["up_to"].items():
        _require_known(f"{where}.up_to.{method}", limits, axes)
    for name in experiment["figures"]:
        needed = [config["figures"][name].get(role) for role in ("x", "column")]
        known = {*axes, *experiment["settings"], "mask", None}
        for axis in needed:
            if axis not in known:
                raise InputError(f"Config, {where}: figure {name!r} needs {axis!r} in the grid.")
    return experiment


def _dataset(name: str, written: Config, config: Config, checker: Checker) -> Config:
    """A user's table is an experiment with one cell and one seed."""
    where = f"datasets.{name}"
    dataset = checker.with_defaults(written, "dataset")
    for key in ("path", "truth", "processes"):
        if isinstance(dataset.get(key), str):
            _require_file(f"{where}.{key}", dataset[key])
    family = "influence" if "processes" in dataset else "linear"
    peers = dataset.pop("methods", PEERS[family]) if "truth" in dataset else []
    if "truth" not in dataset and {"methods", "masks"} & set(dataset):
        raise InputError(f"Config, {where}: `methods` and `masks` need a `truth` to be scored on.")
    shared = {key: dataset.pop(key) for key in ("about", "masks", "timeout") if key in dataset}
    compared = {"methods": [DATASET_METHOD, *peers], "figures": ["dataset_scores"] if peers else []}
    experiment = _experiment(where, shared | compared | {"seeds": 1}, config, checker)
    return experiment | {"dataset": dataset, "family": family}


def checked(written: Config, workflow: Path) -> Config:
    """The whole config, with benchmarks and data sets listed among the `experiments` too."""
    checker = Checker(workflow)
    checker.check(written, "config")
    config = checker.with_defaults(written, "config")
    config["methods"] = _methods(config["methods"], workflow, checker)
    config["figures"] = read_yaml(workflow / "figures.yaml") | config["figures"]
    experiments: Config = {}
    for section in ("experiments", "benchmarks", "datasets"):
        for name, entry in config.pop(section).items():
            if name in experiments:
                raise InputError(f"Config, {section}: the name {name!r} is used twice.")
            if section == "datasets":
                experiments[name] = _dataset(name, entry, config, checker)
            else:
                experiments[name] = _experiment(f"{section}.{name}", entry, config, checker)
            experiments[name]["section"] = section
    return config | {"experiments": experiments}
