"""What kind of thing each column holds, as its readings show or as the user says."""

import re
from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from lagwise.adjust.chain import asked_for
from lagwise.core.errors import InputError, quoted, require_columns
from lagwise.core.series import Series
from lagwise.core.settings import Kind
from lagwise.data.compass import BEARING
from lagwise.nonlinear.laws import NegativeBinomial
from lagwise.regression.guards.limits import MOST_LEVELS

# Judgements.
OFTEN, FEWEST_ZEROS = 0.15, 10  # the share and the number of zeros that make an amount
LOW_COUNT = 2  # up to this median, whole numbers are counts unless they plainly are not
HIGH_COUNT = 30  # past this one, they are as good as continuous
HIGHEST_RATING = 10  # whole numbers up to it are a rating, however many are zero
PLAINLY = 0.02  # in log-likelihood a row
SEAM, NEAR_SEAM = 0.03, 0.01  # of a turn on each side of its start; the share of readings in each
COMPASS_POINTS = 8, 16, 32, 36  # to which a bearing is rounded
_BEARING = re.compile(
    r"(?<![a-z])(wd|(w|wind)?dir(ection)?|bearing|heading|azimuth|angle|aspect)(?![a-z])", re.I
)


def full_turn(readings: np.ndarray) -> tuple[float, float]:
    """Where the turn that holds these angles starts, and its length: in radians, or in degrees."""
    length = 2 * np.pi if np.abs(readings).max() < 2 * np.pi + 0.01 else 360.0
    return (-length / 2 if readings.min() < 0 else 0.0), length


def _is_angle(name: str, readings: np.ndarray) -> bool:
    """Angles fill one turn up to both of its ends, and stop there."""
    start, length = full_turn(readings)
    turns, named = (readings - start) / length, bool(_BEARING.search(name))
    if turns.min() < -1e-3 or turns.max() > 1 + 1e-3:
        return False
    points = np.unique(turns % 1)
    if 6 < len(points) < 40 and any(
        is_whole((points * it).round(6)) for it in COMPASS_POINTS if len(points) > 0.75 * it
    ):
        return True
    if named:
        return bool(np.ptp(turns) > 0.85)
    low, high = np.mean((turns > 0) & (turns < SEAM)), np.mean(turns > 1 - SEAM)
    # The density runs on across the seam. Many readings must be near it, or chance could do this.
    return bool(min(low, high) > max(NEAR_SEAM, 4 / len(turns), max(low, high) / 4))


def _is_count(readings: np.ndarray) -> bool:
    """Whether whole numbers are more like counts than like rounded measurements or ratings."""
    if (median := np.median(readings)) > HIGH_COUNT:
        return False
    log_mean = np.full((1, len(readings)), np.log(readings.mean()))
    counted = NegativeBinomial().refitted(readings, log_mean).costs(readings, log_mean).mean()
    distance, spread = np.abs(readings - readings.mean()), readings.std()
    mass = ndtr((0.5 - distance) / spread) - ndtr((-0.5 - distance) / spread)
    rounded = -np.log(mass.clip(1e-12)).mean()
    return bool(counted < rounded + PLAINLY * (median <= LOW_COUNT))


def is_whole(readings: np.ndarray) -> bool:
    return bool(np.abs(readings).max(initial=0) < 1e15 and (readings == readings.round()).all())


def _read(name: str, readings: np.ndarray) -> Kind:
    if len(readings) < 3 or (low := readings.min()) == (high := readings.max()):
        return "continuous"
    if ((readings == low) | (readings == high)).all():
        return "binary"
    whole = is_whole(readings)
    # Whole numbers up to 6 are not radians.
    if not (whole and high < 7) and _is_angle(name, readings):
        return "angle"
    if low < 0:
        return "continuous"
    if whole and _is_count(readings):
        return "count"
    often_zero = np.count_nonzero(readings == 0) >= max(OFTEN * len(readings), FEWEST_ZEROS)
    return "amount" if often_zero and not (whole and high <= HIGHEST_RATING) else "continuous"


def _why_not(kind: Kind, readings: np.ndarray, is_text: bool) -> str | None:
    n_levels = len(np.unique(readings))
    if kind in ("binary", "category"):
        most = 2 if kind == "binary" else MOST_LEVELS
        return f"it has {n_levels:,} values, and the limit is {most}" if n_levels > most else None
    if is_text:
        return "it holds text"
    if kind in ("count", "amount") and readings.min(initial=0) < 0:
        return f"it goes down to {readings.min():g}"
    return "not all of it is whole numbers" if kind == "count" and not is_whole(readings) else None


def transformed(series: Series) -> set[str]:
    """The columns that were logged, differenced or seasonally adjusted in reading."""
    return {name for it in asked_for(series.transforms) for name in it.columns}


def read_kinds(series: Series, given: Mapping[str, Kind] | None = None) -> dict[str, Kind]:
    """The kind of each column. A column that options have transformed is continuous."""
    given, changed = given or {}, transformed(series)
    require_columns(list(given), series.variables)
    kinds: dict[str, Kind] = {}
    for name, column in zip(series.variables, series.values.T, strict=True):
        readings, is_text = column[~np.isnan(column)], name in series.categories
        if name in given:
            kinds[name] = kind = given[name]
            why = _why_not(kind, readings, is_text)
            if name in changed and kind != "continuous":
                why = "it was transformed in reading"
            if why:
                raise InputError(f"`kinds` makes {name!r} {kind!r}, but {why}. Change its kind.")
        elif is_text:
            kinds[name] = "binary" if len(np.unique(readings)) == 2 else "category"
        elif (series.units or {}).get(name) == BEARING and name not in changed:
            kinds[name] = "angle"
        else:
            kinds[name] = "continuous" if name in changed else _read(name, readings)
    return kinds


def describe_kinds(kinds: Mapping[str, Kind]) -> list[str]:
    """A note on the columns that are not continuous, if any."""
    plurals = {"binary": "switches", "count": "counts", "amount": "amounts that are often zero"}
    plurals |= {"category": "categories", "angle": "angles"}
    groups = {words: [it for it in kinds if kinds[it] == kind] for kind, words in plurals.items()}
    parts = [f"{words} ({quoted(names)})" for words, names in groups.items() if names]
    return [f"These have equations of their own kind: {', '.join(parts)}."] * bool(parts)
