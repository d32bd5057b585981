"""The manual's links lead somewhere, and its examples run and find what their comments say."""

import re
from pathlib import Path

import pytest

from lagwise.study.scaffold import create_study

ROOT = Path(__file__).parents[1]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "config/*.md", "re*/README.md")
    for path in sorted(ROOT.glob(pattern))
]
# The edges of the last model on each page, whose tables are simulated.
EDGES = {
    "answers": {("rain", "flow", 1), ("flow", "level", 0)},
    "structural-var": {("x0", "x1", 0), ("x1", "x0", 0)},
    "cgp-lingam": {("x0", "x1", 0), ("x1", "x2", 0)},
    "nonlinear-var": {("heat", "load", 1), ("load", "faults", 2)},
    "regimes": {("rain", "river", 1), ("river", "lake", 1)},
    "influence-networks": {("air", "river", 1)},
    "hidden-drivers": {("x0", "x1", 1)},
}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    """As GitHub makes them: a heading that comes again gets a number."""
    headings = re.findall(r"^#+ (.*)", prose(page).lower(), re.M)
    names = [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
    return {f"{it}-{n}" if (n := names[:i].count(it)) else it for i, it in enumerate(names)}


def links(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        yield link, (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        link
        for link, target, anchor in links(ROOT / page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for _, target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= listed


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    (tmp_path / "resources").symlink_to(ROOT / "resources")
    monkeypatch.chdir(tmp_path)

    def run(page):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
        assert blocks
        exec(compile("\n".join(blocks), page, "exec"), names := {})
        return names

    return run


@pytest.mark.parametrize(
    "page", ["README.md", "docs/tutorial.md", "docs/models.md", "docs/adjustments.md"]
)
def test_the_examples_on_the_weather_run(page, run_examples):
    run_examples(page)


@pytest.mark.parametrize("page", EDGES)
def test_an_example_finds_the_edges_that_it_simulates(page, run_examples):
    edges = run_examples(f"docs/{page}.md")["model"].edges_.query("cause != effect")
    assert set(edges[["cause", "effect", "lag"]].itertuples(index=False)) == EDGES[page]


def test_a_study_folder_has_no_link_to_a_missing_page(tmp_path):
    create_study(tmp_path)
    pages = list(tmp_path.glob("*/README.md"))
    assert pages
    assert [link for page in pages for link, target, _ in links(page) if not target.exists()] == []
