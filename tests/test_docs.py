import re
from pathlib import Path

import pytest

from hsgcore import Engine

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_python_page_runs(capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert capsys.readouterr().out.endswith("synthetic-0000\n")


@pytest.mark.parametrize("text", blocks("recipes.md", "toml"))
def test_the_recipes_page_composes(text, tmp_path):
    (tmp_path / "recipe.toml").write_text(text)
    assert Engine(recipe=tmp_path / "recipe.toml").recipe != Engine().recipe
