"""From options to the fitted model of either family."""

from inspect import signature
from typing import Any

from lagwise.analysis.options import Options
from lagwise.compiling import take_turns_compiling
from lagwise.data.series import Series
from lagwise.errors import InputError, quoted
from lagwise.estimator import Estimator


def fit_series(series: Series, options: Options) -> Estimator:
    """An influence network if the options name processes, or else what `discover` chooses."""
    take_turns_compiling("linear" if options.processes is None else "influence")
    given = {name: getattr(options, name) for name in ("lags", "max_lags")}
    given |= {name: getattr(options, name) or None for name in ("forbidden", "required", "tiers")}
    settings = {name: value for name, value in given.items() if value is not None}
    settings |= {"random_state": options.seed, **(options.settings or {})}
    if options.processes is None:
        from lagwise.linear.discovery import discover

        _check_settings(discover, settings, "a linear model")
        return discover(series, **settings)
    from lagwise.influence.network import InfluenceNetwork

    if "max_lags" in settings:
        settings.setdefault("lags", "auto")
    _check_settings(InfluenceNetwork, settings, "an influence network")
    return InfluenceNetwork(**{**settings, "processes": options.read_processes()}).fit(series)


def _check_settings(target: Any, settings: dict[str, Any], family: str) -> None:
    known = set(signature(target).parameters) - {"data", "time", "recording"}
    if unknown := sorted(set(settings) - known):
        raise InputError(
            f"`{unknown[0]}` is not a setting of {family}. It has {quoted(sorted(known), 30)}."
        )
