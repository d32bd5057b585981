"""Where numba and matplotlib keep their caches when their usual places are read-only."""

import atexit
import os
import stat
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from lagwise.core.errors import InputError

_PACKAGE = Path(__file__).parents[1]


def place_caches(*, required: bool = False) -> None:
    """Point each library that has nowhere to write at a private temporary folder.

    It must come before the first kernel is defined. Where there is no temporary folder either,
    that is an InputError if the caches are `required`.
    """
    try:
        if not _numba_has_a_place():
            os.environ["NUMBA_CACHE_DIR"] = str(private_folder() / "numba")
            if config := sys.modules.get("numba.core.config"):
                config.reload_config()
        if not _matplotlib_has_a_place():
            os.environ["MPLCONFIGDIR"] = str(private_folder() / "matplotlib")
    except OSError:
        if required:
            raise InputError(
                "There is nowhere to keep compiled code and the list of fonts: the home and "
                "temporary folders are read-only. Set TMPDIR to a folder that can be written."
            ) from None


def _numba_has_a_place() -> bool:
    return (
        _can_write(os.environ.get("NUMBA_CACHE_DIR"))
        or _can_write(_in_home("numba", "XDG_CACHE_HOME", ".cache", "Library/Caches/numba"))
        or all(_can_write(file.with_name("__pycache__")) for file in _PACKAGE.rglob("__init__.py"))
    )


def _matplotlib_has_a_place() -> bool:
    if chosen := os.environ.get("MPLCONFIGDIR"):
        return _can_write(chosen)
    return all(
        _can_write(_in_home("matplotlib", variable, default, ".matplotlib"))
        for variable, default in [("XDG_CACHE_HOME", ".cache"), ("XDG_CONFIG_HOME", ".config")]
    )


def _in_home(library: str, variable: str, default: str, on_macos: str) -> Path | None:
    """A library's folder by the XDG convention, or None for a user who has no home."""
    with suppress(RuntimeError):
        if sys.platform == "darwin":
            return Path.home() / on_macos
        return Path(os.environ.get(variable) or Path.home() / default, library)
    return None


def _can_write(folder: str | Path | None) -> bool:
    """Whether `folder` can be written, or made."""
    if not folder:
        return False
    folder = Path(folder).absolute()
    nearest = next(filter(os.path.lexists, (folder, *folder.parents)), folder)
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


@cache
def private_folder() -> Path:
    """The same in each run, to compile once. A cache holds code, so nobody else may write there."""
    import shutil
    import tempfile

    with suppress(AttributeError, OSError):  # Windows has no user ids
        folder = Path(tempfile.gettempdir(), f"lagwise-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        is_ours = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid()
        if is_ours and found.st_mode & 0o777 == 0o700:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="lagwise-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
