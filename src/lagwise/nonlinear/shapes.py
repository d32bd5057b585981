"""What an edge does: its mean slope, its strength, and its shape in words."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.settings import Kind
from lagwise.nonlinear.columns import Column
from lagwise.nonlinear.fitted import Fitted
from lagwise.nonlinear.laws import shorter_turn
from lagwise.nonlinear.tables import TabledEquation

MOST_ROWS = 4_000  # a limit on cost
# Judgements.
NUDGE = 0.25  # standard deviations on each side, over which a slope is taken; a step has one too
ONE_WAY = 0.8  # the mean slope over the mean size of the slopes, in an edge that has a sign
TURN = 0.12  # of a curve's height; a smaller wiggle is no change of direction
FLAT = 0.35  # of the steepest slope, at an end where a curve has levelled off
BODY = np.linspace(0.02, 0.98, 25)  # the quantiles of a cause over which a curve is described


@dataclass(frozen=True)
class Shape:
    """`slope` is in coded units, and `strength` is the share of the effect's deviation moved."""

    slope: float
    strength: float
    monotone: bool
    words: str


def nudged(kind: Kind, values: np.ndarray, spread: float) -> tuple[np.ndarray, np.ndarray]:
    """A little more and a little less, within their range: for an amount, by a typical one."""
    nudge = NUDGE * spread if kind == "continuous" else 1.0
    return (values + nudge).clip(max=values.max()), (values - nudge).clip(min=values.min())


def _turns(heights: np.ndarray) -> list[int]:
    """The direction of each stretch of a curve, as 1 or -1."""
    least, stretches, low, high = TURN * np.ptp(heights), [0], heights[0], heights[0]
    for height in heights.tolist():
        low, high = min(low, height), max(high, height)
        if stretches[-1] != 1 and height > low + least:
            stretches, high = [*stretches, 1], height
        elif stretches[-1] != -1 and height < high - least:
            stretches, low = [*stretches, -1], height
    return stretches[1:]


def _curve_in_words(x: np.ndarray, y: np.ndarray, forms: set[str]) -> str:
    stretches = _turns(y)
    if len(stretches) > 2:
        return "wave"
    if forms & {"step", "any"}:
        return "threshold"
    if len(stretches) == 2:
        return ("V" if "kink" in forms else "U") + (
            " shape" if stretches[0] < 0 else " upside down"
        )
    if "kink" in forms:
        return "threshold"
    slopes = np.abs(np.diff(y) / np.diff(x))
    first, last = slopes[[0, -1]] / slopes.max() if slopes.any() else (1, 1)
    if last < FLAT:
        return "saturating"
    return "accelerating" if first < FLAT and last > 1 - FLAT / 2 else "curve"


def _words(fit: Fitted, equation: TabledEquation, parent: int, names: list[str]) -> str:
    library, words = fit.screen.library, []
    kind, key = library.basis(parent).kind, (library.variables[parent], library.lags[parent])
    if own := [it for it in fit.ordered if it.parents == (parent,)]:
        simple = {"binary": "switch", "category": "levels", "angle": "angle"}
        if kind in simple or own == [library.simplest(parent)]:
            words.append(simple.get(kind, "line"))
        else:
            curve = next(it for it in equation.curves if (it.variable, it.lag) == key)
            x = np.unique(np.quantile(library.values(parent), BODY, method="lower"))
            x = x if len(x) > 2 else curve.x
            y = curve(lambda *_: x)
            words.append(_curve_in_words(x, y[y.var(axis=1).argmax()], {it.form for it in own}))
    pairs = (it.parents for it in fit.ordered if it.form == "product" and parent in it.parents)
    if others := [sum(pair) - parent for pair in pairs]:
        spelt = (f"{names[library.variables[it]]} (lag {library.lags[it]})" for it in others)
        partners = " and ".join(spelt) if len(others) < 3 else f"{len(others)} others"
        words.append(f"product with {partners}")
    return ", ".join(words)


def shapes_of(
    fit: Fitted, equation: TabledEquation, effect: Column, names: list[str]
) -> dict[int, Shape]:
    """Of the edge from each lagged parent. `names` are those of the variables and known series."""
    library = fit.screen.library
    rows = library.rows[:: -(-len(library.rows) // MOST_ROWS)]
    whole = equation.predictors(lambda it, lag: library.series[it, rows - lag], rows.shape)
    parents = (it for it in fit.losses if it < library.n_lagged)
    return {it: _shape_of(fit, equation, it, effect, names, rows, whole) for it in parents}


def _shape_of(
    fit: Fitted,
    equation: TabledEquation,
    parent: int,
    effect: Column,
    names: list[str],
    rows: np.ndarray,
    whole: np.ndarray,
) -> Shape:
    """`whole` has the predictors on these `rows`, so only the parent's part is looked up again."""
    library, place = fit.screen.library, names.index(effect.name)
    kind, key = library.basis(parent).kind, (library.variables[parent], library.lags[parent])
    x, spread = library.series[key[0], rows - key[1]], library.values(parent).std()
    own = equation.part(*key)

    def part(values: np.ndarray) -> np.ndarray:
        def lookup(variable: int, lag: int) -> np.ndarray:
            return values if (variable, lag) == key else library.series[variable, rows - lag][None]

        return own.predictors(lookup, values.shape)

    rest = whole[:, None] - part(x[None])

    def change(up: np.ndarray, down: np.ndarray) -> np.ndarray:
        moved = np.subtract(*equation.law.mean(rest + part(np.array([up, down]))))
        return shorter_turn(moved) if effect.kind == "angle" else moved

    if kind == "angle":
        slopes = change((x + NUDGE) % (2 * np.pi), (x - NUDGE) % (2 * np.pi)) / (2 * NUDGE)
    else:
        up, down = nudged(kind, x, spread)
        slopes = change(up, down) / (up - down).clip(1e-12)
    # Against the cause as it was at other times. For a line, this is the standardised weight.
    other = np.roll(x, len(x) // 2 + 1)
    moved = np.sqrt(np.mean(change(x, other) ** 2) / max(np.mean((x - other) ** 2), 1e-24))
    slope = float(slopes.mean()) or 1e-12  # an edge has a weight, even if its effects cancel
    strength = moved * spread / max(library.values(place).std(), 1e-12)
    ordered = effect.is_ordered and kind not in ("category", "angle")
    monotone = ordered and abs(slope) > ONE_WAY * np.abs(slopes).mean()
    strength *= np.sign(slope) if monotone else 1
    return Shape(slope, float(strength), bool(monotone), _words(fit, equation, parent, names))
