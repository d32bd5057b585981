import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import lagwise as lw
from lagwise.core import threads
from lagwise.core.storage import dumps
from lagwise.datasets.linear import simulate_free_lags
from lagwise.nonlinear import search


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr(threads, "WORTH_THREADS", 1)
    monkeypatch.setattr(threads, "TILE", 16)


@pytest.mark.parametrize("cores", [1, 2])
def test_a_large_job_takes_the_threads_that_the_caller_allows(cores):
    together = threading.Barrier(cores, timeout=30)

    def job(_):
        together.wait()
        return threading.get_ident()

    with threadpool_limits(cores), threads.one_thread(), threads.one_thread():
        assert len(set(threads.each(job, range(4), threads.WORTH_THREADS))) == cores
        assert set(threads.each(lambda _: threading.get_ident(), range(4), 100)) == {
            threading.get_ident()
        }


OVERLAP = """
import threading
from lagwise.core.threads import _libraries, one_thread

def second():
    with one_thread():
        begun.set()
        ended.wait()

with_two = _libraries().info()
begun, ended, thread = threading.Event(), threading.Event(), threading.Thread(target=second)
with one_thread():
    thread.start()
    begun.wait()
ended.set()
thread.join()
assert _libraries().info() == with_two
"""


def test_fits_that_overlap_on_the_callers_threads_leave_blas_as_it_was():
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "2")
    subprocess.run([sys.executable, "-c", OVERLAP], env=os.environ | limits, check=True)


def test_products_in_tiles_are_the_whole_products(all_is_large):
    matrix = np.random.default_rng(0).normal(size=(70, 40))
    np.testing.assert_allclose(threads.gram(matrix), matrix.T @ matrix, atol=1e-12)
    np.testing.assert_allclose(threads.product(matrix, matrix.T), matrix @ matrix.T, atol=1e-12)


def test_a_nonlinear_fit_is_the_same_on_any_number_of_threads(all_is_large, monkeypatch):
    monkeypatch.setattr(search, "FEW_ROWS", 0)
    data = np.random.default_rng(0).normal(size=(400, 5))
    data[1:, 1:] += data[:-1, :-1] ** 2
    data[:, 4] = data[:, 4] > 1
    models = []
    for cores in (1, 3):
        with threadpool_limits(cores):
            models.append(lw.NonlinearVAR(lags=2).fit(data))
    assert dumps(models[0]) == dumps(models[1])


def test_a_wide_fit_is_the_same_on_any_number_of_threads(all_is_large):
    sample = simulate_free_lags(np.random.default_rng(0), n_steps=700, lags=2, n_variables=130)
    models = []
    for cores in (1, 3):
        with threadpool_limits(cores):
            models.append(lw.StructuralVAR(lags=2).fit(sample.train))
    assert dumps(models[0]) == dumps(models[1])
    found, true = models[0].adjacency_matrices_[0] != 0, sample.matrices[0] != 0
    assert 2 * (found & true).sum() > 0.95 * (found.sum() + true.sum())
