import re

import numpy as np
import pandas as pd
import pytest

from lagwise.core.series import Series
from lagwise.estimator.pictures import Course, Curve, Surface
from lagwise.report.absences import stretches
from lagwise.report.courses import plot_course
from lagwise.report.plots import DIVERGING, SIDE, Axis
from lagwise.report.shapes import plot_curve, plot_surface

INDEXES = {
    "steps": lambda n: pd.RangeIndex(n),
    "dates": lambda n: pd.date_range("2020-01-01", periods=n, freq="min", tz="Asia/Tokyo"),
    "recordings": lambda n: pd.MultiIndex.from_arrays(np.divmod(np.arange(n), -(-n // 3))),
}


def paths(plot, style):
    return [path for kind, _, path in plot.marks if kind == style]


def points(plot, path):
    """In the units of the axes."""
    shares = np.array(re.findall(r"[ML]([-\d.]+) ([-\d.]+)", path), dtype=float) / SIDE
    x, y = plot.x, plot.y
    return x.start + shares[:, 0] * (x.stop - x.start), y.stop - shares[:, 1] * (y.stop - y.start)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
@pytest.mark.parametrize("shares", [False, True])
def test_one_row_in_a_million_stays_in_view(index, shares):
    spike = np.zeros(1_000_000)
    spike[750_001] = 1
    table = pd.DataFrame({"rare": spike, "usual": 1 - spike}, index(len(spike)))
    [plot], _ = plot_course(Course("", "", table, shares))
    x, y = points(plot, paths(plot, "outline" if shares else "line")[0])
    assert len(x) < 3000 and np.ptp(y) > 0.75
    assert plot.x.share(x[y.argmin() if shares else y.argmax()]) == pytest.approx(0.75, abs=0.003)


@pytest.mark.parametrize(
    "index", [*INDEXES.values(), lambda n: pd.Index([f"02-3{it}" for it in range(n)])]
)
@pytest.mark.parametrize("n_rows", [1, 2, 9])
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_a_short_flat_or_empty_course_is_drawn(index, n_rows, value):
    for shares in (False, True):
        [plot], _ = plot_course(Course("", "", pd.DataFrame({"a": value}, index(n_rows)), shares))
        assert "nan" not in "".join(mark[2] for mark in plot.marks)
        assert all(0 <= place <= 100 for place, _ in plot.x.ticks)


def test_a_line_breaks_between_recordings_and_over_a_long_pause_but_not_a_weekend():
    days = pd.bdate_range("2020-01-01", periods=200)
    for index, n_pieces in (
        (days, 1),
        (days.delete(range(50, 90)), 2),
        (INDEXES["recordings"](90), 3),
    ):
        [plot], _ = plot_course(Course("", "", pd.DataFrame({"a": 1.0}, index)))
        assert paths(plot, "line")[0].count("M") == n_pieces


def test_rough_lines_get_a_plot_each_and_the_rest_are_counted():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 9)))
    plots, n_more = plot_course(Course("", "", noise))
    assert (len(plots), n_more) == (7, 2)
    assert len(plot_course(Course("", "", noise.expanding().mean()))[0]) == 1


def test_a_curve_is_drawn_to_scale_and_its_band_only_where_it_is_known():
    x = np.linspace(-2, 2, 9)
    high = np.where(x == 0, np.inf, x**2 + 1)
    plot = plot_curve(Curve("", "dose", "gain", x, x**2, x**2 - 1, high, np.array([-3, 0, 2])))
    np.testing.assert_allclose(points(plot, paths(plot, "line")[0]), [x, x**2], atol=0.01)
    np.testing.assert_allclose(points(plot, paths(plot, "rug")[0])[0][::2], [-3, 0, 2], atol=0.01)
    assert paths(plot, "band")[0].count("M") == 2
    assert plot.alt == "gain by dose: 4 at -2, 0 at 0, 4 at 2."


def test_a_heat_map_has_y_as_its_rows_and_zero_in_the_middle_of_its_scale():
    values = np.array([[0.0, 0, 2], [0, -0.01, np.nan]])
    plot = plot_surface(Surface("", "a", "b", "c", np.arange(3), np.array([10, 20]), values))
    cells = {colour: points(plot, path) for _, colour, path in plot.marks}
    assert set(cells) == {DIVERGING[len(DIVERGING) // 2], DIVERGING[-1]}
    np.testing.assert_allclose(np.mean(cells[DIVERGING[-1]], axis=1), [2, 10], atol=0.01)


@pytest.mark.parametrize(
    "ends", [(0, 1e-9), (1013.1, 1013.2), (-3e12, 5e12), (0, 0), (1e9, 1e9 + 4)]
)
def test_ticks_say_where_they_are(ends):
    axis = Axis.over("", ends)
    assert len(axis.marked) > 1
    for at, text in axis.marked:
        assert axis.share(float(text.replace(",", ""))) == pytest.approx(axis.share(at), abs=1e-4)


def test_a_gap_ends_with_its_recording_and_one_in_all_columns_is_listed_once():
    values = np.ones((10, 2))
    values[3:7, 0] = values[9] = np.nan
    series = Series(values, ("a", "b"), np.array([0, 4, 10]), recordings=("one", "two"))
    table, count = stretches(np.isnan(values), series)
    assert count == 3
    assert table.iloc[:, :5].to_numpy().tolist() == [
        ["a", "two", 1, 3, 3],
        ["a", "one", 4, 4, 1],
        ["all columns", "two", 6, 6, 1],
    ]


def test_a_heat_map_far_from_zero_uses_its_whole_scale():
    values = np.array([[1013.2, 1013.6]])
    plot = plot_surface(Surface("", "a", "b", "c", np.arange(2), np.zeros(1), values))
    assert [mark[1] for mark in plot.marks] == [DIVERGING[0], DIVERGING[-1]]
    assert (plot.shades[0].low, plot.shades[0].high) == ("1,013.2", "1,013.6")
