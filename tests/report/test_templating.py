"""Compiled templates are kept for the next run, and no page depends on them."""

import os
import shutil
import stat
import tempfile

import pytest
from jinja2 import Environment

from lagwise.core.caches import private_folder
from lagwise.report.templating import _environment

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses user ids")


@pytest.fixture
def n_compiled(tmp_path, monkeypatch):
    """Loads a template as a new process would, and counts the times that it was compiled."""
    calls, compile_ = [], Environment.compile
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Environment, "compile", lambda *it: calls.append(it) or compile_(*it))

    def load():
        _environment.__wrapped__().get_template("notebook.html")
        return len(calls)

    private_folder.cache_clear()
    yield load
    private_folder.cache_clear()


def test_a_template_is_compiled_once_into_the_users_own_folder(n_compiled, tmp_path):
    assert (n_compiled(), n_compiled()) == (1, 1)
    assert [it.name for it in tmp_path.iterdir()] == [f"lagwise-{os.getuid()}"]


@pytest.mark.parametrize("length", [0, 15, 30, 200])
def test_a_file_that_was_cut_short_is_made_again(n_compiled, length):
    n_compiled()
    (file,) = private_folder().iterdir()
    os.truncate(file, length)
    assert (n_compiled(), n_compiled()) == (2, 2)


def test_a_page_needs_no_folder(n_compiled, tmp_path):
    shutil.rmtree(private_folder())
    assert (n_compiled(), n_compiled()) == (1, 2)
    private_folder.cache_clear()
    tmp_path.rmdir()
    assert n_compiled() == 3


@pytest.mark.parametrize("name", ["lagwise", "_jinja2-cache"])
def test_a_link_in_a_shared_temporary_folder_is_not_followed(n_compiled, tmp_path, name):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o775)
    (tmp_path / f"{name}-{os.getuid()}").symlink_to(shared)
    n_compiled()
    assert stat.S_IMODE(shared.stat().st_mode) == 0o775 and not list(shared.iterdir())
