from copy import deepcopy
from dataclasses import fields
from inspect import signature

import pytest

from lagwise.analysis.options import Options
from lagwise.errors import InputError
from lagwise.report.metrics import METRIC_NAMES
from lagwise.stages.job import resolve
from lagwise.study.config import Checker, read_yaml
from lagwise.study.plan import GENERATORS, Study
from lagwise.study.scaffold import PROJECT

DEFINITIONS = Checker(PROJECT / "workflow").definitions
GOOD = {
    "experiments": {
        "one": {"generator": "cgp", "grid": {"n_steps": [50, 60], "lags": 2}, "methods": ["cgp"]}
    }
}


@pytest.mark.parametrize("name", ["config", "paper", "benchmark"])
def test_the_shipped_configs_are_valid(name, monkeypatch):
    monkeypatch.chdir(PROJECT)
    study = Study(read_yaml(PROJECT / "config" / f"{name}.yaml"))
    assert all(study.shards(experiment) for experiment in study.experiments)


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("seedz", 3, "'seedz' is unknown. Did you mean 'seeds'"),
        ("seeds", 0, "seeds: 0 is less than"),
        ("name", "../up", "name: '../up'"),
        ("experiments.one.methods", ["cgpp"], "'cgpp' is unknown. Did you mean 'cgp'"),
        ("experiments.one.grid.n_step", [9], "'n_step' is unknown"),
        ("experiments.one.grid.lags", [2, "two"], "lags: 'two' is not of type"),
        ("experiments.one.settings", {"law": "norml"}, "law: 'norml'"),
        ("experiments.one.masks", [{"kind": "cells", "share": 30}], "share: 30"),
        ("experiments.one.masks", ["cell"], "kind: 'cell'"),
        ("experiments.one.together", ["lag"], "'lag' is unknown"),
        ("experiments.one.figures", ["din_2"], "needs 'n_sequences'"),
        ("methods", {"cgp": {"settings": {"methd": "paper"}}}, "'methd' is unknown"),
        ("methods", {"cgp": {"settings": {"method": "papr"}}}, "method: 'papr'"),
        ("methods", {"pcmci": {"settings": {"alfa": 0.1}}}, "'alfa' is unknown"),
        ("methods", {"mine": {"function": "absent.py:fit"}}, "no file absent.py"),
        ("methods", {"mine": {"label": "Mine"}}, "give a `function`"),
        ("datasets", {"mine": {"path": "absent.csv"}}, "no file absent.csv"),
        ("datasets", {"mine": {"file": "absent.csv"}}, "'file' is unknown"),
    ],
)
def test_a_fault_is_named(path, value, named):
    config = holder = deepcopy(GOOD)
    *parents, key = path.split(".")
    for parent in parents:
        holder = holder[parent]
    holder[key] = value
    with pytest.raises(InputError, match=named):
        Study(config)


@pytest.mark.parametrize("name", GENERATORS)
def test_the_schema_lists_each_generators_settings(name):
    settings = set(signature(resolve(GENERATORS[name].function)).parameters) - {"rng"}
    assert set(DEFINITIONS[f"generator_{name}"]["properties"]) == settings


@pytest.mark.parametrize(
    ("adapter", "target"),
    [
        ("cgp", "CGPLiNGAM"),
        ("svar", "StructuralVAR"),
        ("discovery", "discover"),
        ("influence", "InfluenceNetwork"),
    ],
)
def test_the_schema_lists_each_estimators_settings(adapter, target):
    settings = set(signature(resolve(f"lagwise:{target}")).parameters)
    settings -= {"data", "time", "recording", "processes"}
    assert set(DEFINITIONS[f"lagwise.methods.{adapter}:fit"]["properties"]) == settings


def test_a_dataset_takes_every_option_of_the_command_line():
    assert {option.name for option in fields(Options)} <= set(DEFINITIONS["dataset"]["properties"])


def test_no_metric_would_overwrite_a_setting_in_a_score_table():
    names = [name for name in DEFINITIONS if name.startswith(("generator_", "mask_"))]
    settings = {key for name in names for key in DEFINITIONS[name]["properties"]}
    metrics = set(DEFINITIONS["figure"]["properties"]["y"]["items"]["enum"])
    assert metrics == set(METRIC_NAMES)
    assert not metrics & settings
