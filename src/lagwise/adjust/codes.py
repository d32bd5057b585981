"""Fill codes: repeated values that stand for no reading, as against real states such as "off"."""

import numpy as np

from lagwise.core.series import Series
from lagwise.core.windows import window_rows, windows

FEWEST_VALUES = 12  # distinct ones; a column with fewer holds states, which may repeat and jump
FEWEST_CODES = 3  # readings with the same code; fewer are left to the screen for outliers
MOST_CODES = 3  # at each end of a column's range
# The empty range beside a code, as a share of the middle 90% of the readings. A zero is often real.
APART, ZERO_APART = 0.5, 3.0
SIGN_APART = 3.0  # the same for the only negative value, in spacings of the next values
NINES = {
    float(sign + "9" * n + end) for sign in "+-" for n in range(2, 10) for end in ("", ".9", ".99")
}
LAGS = 2
CLEAR = 25.0  # in twice the log-likelihood; beyond chance for a few weights in any of many columns
MOST_ROWS, MOST_EFFECTS = 20_000, 30  # limits on cost


def _nines_beside_states(values: np.ndarray) -> dict[float, bool]:
    """Among a few distinct `values`, as of a switch or a low count, only these are codes."""
    states = values[~np.isin(values, list(NINES))]
    if len(states) < 2:
        return {}
    apart = np.abs(values[:, None] - states).min(axis=1) > ZERO_APART * np.ptp(states)
    return dict.fromkeys(values[apart].tolist(), True)


def _candidates(readings: np.ndarray) -> dict[float, bool]:
    """Values at either end of the range with nothing near them, and whether that alone tells."""
    values, counts = np.unique(readings, return_counts=True)
    if len(values) < FEWEST_VALUES + 2 * MOST_CODES:
        return _nines_beside_states(values)
    if counts.max() < FEWEST_CODES:
        return {}
    spread = np.ptp(
        np.quantile(np.repeat(values, counts.clip(max=5))[MOST_CODES:-MOST_CODES], [0.05, 0.95])
    )
    found: dict[float, bool] = {}
    for ends, repeats in ((values, counts), (values[::-1], counts[::-1])):
        for place in range(MOST_CODES):
            if repeats[place] < FEWEST_CODES:
                break
            end, inner = ends[place], ends[place + 1 : place + 1 + FEWEST_VALUES]
            gap = abs(inner[0] - end)
            if gap > APART * spread or (
                end < 0 <= inner[0] and gap > SIGN_APART * np.diff(inner).mean()
            ):
                found |= dict.fromkeys(ends[:place].tolist(), True)
                found[float(end)] = bool(end or gap > ZERO_APART * spread)
    # Wild readings may lie beyond a code, so a row of nines need not be at the very end.
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    lone = (np.minimum(gaps[:-1], gaps[1:]) > APART * spread) & (counts >= FEWEST_CODES)
    return found | {code: True for code in values[lone].tolist() if code in NINES}


def _costs(effect: np.ndarray, cause: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Of the windows of an `effect`, with the `marks` taken as gaps, as values, and as a state."""
    seen = ~np.isnan(effect).any(axis=1)
    if seen.sum() < 5 * FEWEST_VALUES:
        return np.zeros(3)
    present, costs = effect[seen, 0], []
    for terms in ([cause], [cause + marks], [cause, marks]):
        design = np.hstack([np.ones((len(seen), 1)), effect[:, 1:], *terms])[seen]
        left = present - design @ np.linalg.lstsq(design, present)[0]
        costs.append(len(left) * np.log(left @ left + 1e-9))
    return np.array(costs)


def _acts(series: Series, real: np.ndarray, place: int, code: float) -> bool | None:
    """Whether the other `real` readings follow this `code` as they do the column's other values.

    None if they cannot tell.
    """
    marked = series.values[:, place] == code
    # Gross outliers would decide the tests alone.
    real = real.clip(*np.nanquantile(real, [0.005, 0.995], axis=0))
    centre, scale = np.nanmean(real, axis=0), np.nanstd(real, axis=0)
    real = (real - centre) / np.where(scale > 0, scale, 1)
    rows = window_rows(series.bounds, LAGS, marked | ~np.isnan(real[:, place]))
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    if not (len(rows) and scale[place] > 0 and abs(code - centre[place]) < 1e6 * scale[place]):
        return None
    cause = windows(np.nan_to_num(real[:, [place]]), rows, LAGS)
    marks = windows(marked[:, None] * (code - centre[place]) / scale[place], rows, LAGS)
    likeness = np.abs((marked - marked.mean()) @ np.nan_to_num(real))
    effects = [it for it in np.argsort(-likeness)[:MOST_EFFECTS] if it != place]
    costs = [_costs(windows(real[:, [it]], rows, LAGS), cause, marks) for it in effects]
    as_gap, as_value, as_state = np.reshape(costs, (-1, 3)).T
    if ((as_gap - as_value > CLEAR) & (as_value - as_state < CLEAR)).any():
        return True
    ignored = (as_value - as_gap > CLEAR).any() and (as_gap - as_state < CLEAR).all()
    return False if ignored else None


def fill_codes(series: Series) -> list[tuple[float, ...]]:
    """For each column. A value that acts on other columns is real, unless it is a row of nines.

    A doubtful one is a code if they ignore it, or if it is a code in another column.
    """
    candidates = [_candidates(column[~np.isnan(column)]) for column in series.values.T]
    if not any(candidates):
        return [()] * len(candidates)
    real = series.values.copy()
    for column, found in zip(real.T, candidates, strict=True):
        column[np.isin(column, list(found))] = np.nan
    for place, found in enumerate(candidates):
        for code in list(found):
            if code in NINES:
                continue
            if acts := _acts(series, real, place, code):
                del found[code]
            elif acts is not None:
                found[code] = True
    known = {code for found in candidates for code, sure in found.items() if sure}
    return [tuple(code for code in found if code in known) for found in candidates]
