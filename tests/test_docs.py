"""The manual's snippets run, page by page, and its links lead somewhere."""

import importlib.util
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import regrad_cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def steps(page):
    """Snippets, commands, and `py` blocks that begin with the name of their file."""
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8")):
        if language == "python":
            yield "snippet", text
        elif language == "console":
            yield from (("command", x) for x in re.findall(r"(?m)^\$ regrad (.*)", text))
        elif language == "py" and re.match(r"# \w+\.py\n", text):
            yield "file", text


@pytest.mark.parametrize("page", [x for x in PAGES if any(steps(x))], ids=lambda x: x.stem)
def test_snippets_run(page, monkeypatch):
    scope = {"__name__": "__main__"}
    for kind, text in steps(page):
        if kind == "file":
            Path(text.split()[1]).write_text(text, "utf-8")
        elif kind == "command" and text.startswith("run "):  # which changes its process
            subprocess.run([sys.executable, "-m", "regrad_cli", *shlex.split(text)], check=True)
        elif kind == "command":
            monkeypatch.setattr(sys, "argv", ["regrad", *shlex.split(text)])
            with pytest.raises(SystemExit) as stop:
                regrad_cli.main()
            assert not stop.value.code, text
        elif "import torch" in text:  # in a process without regrad
            if not importlib.util.find_spec("torch"):
                pytest.skip("the rest of the page needs PyTorch")
            subprocess.run([sys.executable, "-c", text], check=True)
        else:
            exec(compile(text, page.name, "exec"), scope)


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.stem)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text(encoding="utf-8"))
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert heading in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles], name


def test_the_readme_lists_every_page():
    assert [x.name for x in PAGES[1:] if f"docs/{x.name}" not in PAGES[0].read_text("utf-8")] == []
