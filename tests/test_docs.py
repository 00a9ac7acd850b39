"""The manual's snippets run, page by page, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import regrad_cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "python")], ids=lambda x: x.stem)
def test_snippets_run(page, monkeypatch):
    scope = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), scope)
    for line in re.findall(r"(?m)^\$ (regrad .*)", "".join(blocks(page, "console"))):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stop:
            regrad_cli.main()
        assert not stop.value.code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.stem)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [x for x in targets if not (page.parent / x).exists()] == []


def test_the_readme_lists_every_page():
    assert [x.name for x in PAGES[1:] if f"docs/{x.name}" not in PAGES[0].read_text("utf-8")] == []
