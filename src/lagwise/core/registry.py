"""Every model, by a name that is also its method in a study and its tag in a model file.

Nothing here imports a model until it is used. A released name never changes.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from lagwise.core.errors import InputError, quoted
from lagwise.core.settings import Setting, settings_of


def resolve(target: str) -> Any:
    """The object that `package.module:name` stands for."""
    module, name = target.split(":")
    return getattr(import_module(module), name)


@dataclass(frozen=True)
class Model:
    """One line of the registry.

    Attributes
    ----------
    target
        `module:name` of an `Estimator`, or of a function from data to a fitted one.
    kernels
        The group of compiled code that it uses, if any. A group is compiled once for all.
    chosen_by
        An option that only this model takes, and that therefore selects it.
    """

    target: str
    kernels: str | None = None
    chosen_by: str | None = None

    def load(self) -> Any:
        return resolve(self.target)

    @property
    def is_estimator(self) -> bool:
        return isinstance(self.load(), type)

    @property
    def settings(self) -> dict[str, Setting]:
        return settings_of(self.load())

    def fit(self, series: Any, settings: Mapping[str, Any], offered: Mapping[str, Any]) -> Any:
        """Fit `series` with these `settings`, and with those of the `offered` ones that it has."""
        target, known = self.load(), self.settings
        if unknown := [name for name in settings if name not in known]:
            raise InputError(
                f"`{unknown[0]}` is not a setting of {target.__name__}. It has "
                f"{quoted(sorted(known), 30)}."
            )
        settings = {name: value for name, value in offered.items() if name in known} | {**settings}
        return target(**settings).fit(series) if self.is_estimator else target(series, **settings)


MODELS = {
    "discover": Model("lagwise.discovery:discover", "regression"),
    "cgp": Model("lagwise.cgp.estimator:CGPLiNGAM", "regression"),
    "svar": Model("lagwise.svar.estimator:StructuralVAR", "regression"),
    "nonlinear": Model("lagwise.nonlinear.estimator:NonlinearVAR", "regression"),
    "regimes": Model("lagwise.regimes.estimator:Regimes", "regression", "by"),
    "influence": Model("lagwise.influence.estimator:InfluenceNetwork", "influence", "processes"),
}
DEFAULT_MODEL = "discover"


def choose_model(name: str | None, options: Container[str | None]) -> str:
    """`name` if there is one, or else the model that the given `options` call for."""
    if name is None:
        implied = (it for it, model in MODELS.items() if model.chosen_by in options)
        return next(implied, DEFAULT_MODEL)
    if name not in MODELS:
        raise InputError(f"There is no `model` {name!r}. The models are {quoted(MODELS)}.")
    return name


def name_of(estimator: type) -> str | None:
    """The name under which a class is registered."""
    target = f"{estimator.__module__}:{estimator.__name__}"
    return next((name for name, model in MODELS.items() if model.target == target), None)
