"""Hidden drivers are judged on what the curves leave."""

import numpy as np
from scipy.signal import lfilter

import lagwise as lw

EDGES = {("x0", "x1", 1), ("x2", "x3", 1), ("x4", "x5", 2)}


def curved(driver):
    rng = np.random.default_rng(0)
    course = lfilter([0.7], [1, -0.7], rng.laplace(size=1500))
    x = rng.laplace(size=(1500, 7)) + driver * np.transpose(
        [np.roll(course, i % 3) for i in range(7)]
    )
    x[1:, 1] += np.abs(x[:-1, 0])
    x[1:, 3] += 2 * np.sin(x[:-1, 2])
    x[2:, 5] += 0.5 * x[:-2, 4]
    return x, course


def edges(model):
    return {tuple(it) for it in model.edges_[["cause", "effect", "lag"]].values if it[0] != it[1]}


def test_curves_stay_and_the_driver_s_links_go(tmp_path):
    data, course = curved(1)
    assert len(edges(lw.NonlinearVAR(lags=2, allow_drivers=False).fit(data))) > 10
    lw.NonlinearVAR(lags=2).fit(data).save(tmp_path / "model")
    model = lw.load(tmp_path / "model")
    assert edges(model) >= EDGES
    assert len(edges(model)) <= len(EDGES) + 1
    shapes = model.edges_.set_index(["cause", "effect"])["shape"].sort_index()
    assert (shapes["x4", "x5"] == "line") and shapes["x2", "x3"] != "line"
    assert abs(np.corrcoef(model.hidden_drivers_.courses.values[9:-9, 0], course[9:-9])[0, 1]) > 0.9
    lw.write_results(tmp_path / "report", data, model)
    assert "estimated course" in (tmp_path / "report" / "report.html").read_text()


def test_curves_alone_are_no_driver():
    model = lw.NonlinearVAR(lags=2).fit(curved(0)[0])
    assert edges(model) == EDGES
    assert model.hidden_drivers_ is None
