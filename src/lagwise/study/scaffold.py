"""Where the workflow is, and the study folder that `lagwise init` writes."""

import re
import shutil
import tempfile
from pathlib import Path

from lagwise.core.errors import InputError
from lagwise.core.interrupts import uninterrupted

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
PROJECT = _PACKAGE / "_project" if (_PACKAGE / "_project").is_dir() else _PACKAGE.parents[1]

SNAKEFILE = """from lagwise.study.scaffold import PROJECT


rule all:
    default_target: True
    input:
        lambda _: rules.study_report.output,


include: PROJECT / "workflow" / "Snakefile"
"""
COPIED = {"config": "config", "resources": "resources", "workflow/profiles": "profiles"}
# A study folder has no docs/, so its copy of a README names the page instead of linking to it.
DOCS_LINK = re.compile(r"\[([^\]]+)\]\(\.\./(docs/[^)#]+)[^)]*\)")


def create_study(folder: Path) -> None:
    """Write a config, profiles and a Snakefile that runs the installed workflow."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the study.")
    if taken := [name for name in ("Snakefile", *COPIED.values()) if (folder / name).exists()]:
        raise InputError(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with uninterrupted(), tempfile.TemporaryDirectory(dir=folder) as scratch:
        Path(scratch, "Snakefile").write_text(SNAKEFILE, encoding="utf-8")
        for source, name in COPIED.items():
            _copy_contents(PROJECT / source, Path(scratch, name))
        for written in list(Path(scratch).iterdir()):
            written.rename(folder / written.name)


def _copy_contents(source: Path, target: Path) -> None:
    """Without the permissions, which `copytree` would take from a read-only installation."""
    if source.is_dir():
        target.mkdir()
        for entry in source.iterdir():
            _copy_contents(entry, target / entry.name)
    elif source.suffix == ".md":
        text = DOCS_LINK.sub(r"\1 (lagwise's `\2`)", source.read_text(encoding="utf-8"))
        target.write_text(text, encoding="utf-8")
    else:
        shutil.copyfile(source, target)
