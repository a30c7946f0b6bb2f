"""The manual's commands and links. TLASIM_UPDATE_DOCS=1 renews the output that it shows."""

import itertools
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from trace_support import analysis

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
CONSOLE = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
END_OF_OUTPUT = "\x1e"


def run_console_blocks(page):
    """Runs the page's `$` lines in one shell, and holds the page to what they print."""
    text = page.read_text()
    blocks = [re.findall(r"^\$ (.*)", block, re.MULTILINE) for block in CONSOLE.findall(text)]
    script = "".join(f"{line}\nprintf {END_OF_OUTPUT}\n" for line in itertools.chain(*blocks))
    Path("examples").symlink_to(ROOT / "examples")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["bash", "-ec", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PATH": path},
    )
    assert done.returncode == 0, done.stdout
    outputs = iter(re.sub(rf"({ROOT}|{Path.cwd()})/", "", done.stdout).split(END_OF_OUTPUT))
    shown = iter(
        "".join(f"$ {line}\n{next(outputs)}".rstrip() + "\n" for line in lines) for lines in blocks
    )
    current = CONSOLE.sub(lambda _: next(shown), text)
    if os.environ.get("TLASIM_UPDATE_DOCS"):
        page.write_text(current)
    assert page.read_text() == current, "stale: run this test with TLASIM_UPDATE_DOCS=1"


def test_each_step_of_the_tutorial_is_found_and_pays():
    run_console_blocks(TUTORIAL)
    runs = [analysis(f"{name}/0-matmul/trace.h5") for name in ("start", "double", "wide", "large")]
    assert [run["bound"]["cause"] for run in runs] == ["no_double_buffer", "MTE2", "MTE2", "M"]
    assert "only 4 of" in runs[1]["summary"][-1]
    assert runs[2]["roofline"]["limits"][0]["resource"] == "L2"
    for before, after in itertools.pairwise(runs):
        assert before["cycles"] > 1.5 * after["cycles"]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and CONSOLE.search(page.read_text())],
    ids=lambda page: page.name,
)
def test_commands_print_what_is_shown(page):
    run_console_blocks(page)


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(program, id=page.name)
        for page in PAGES
        for program in re.findall(r"```python\n(import .*?)```", page.read_text(), re.DOTALL)
    ],
)
def test_whole_programs_run_without_a_warning(program):
    Path("program.py").write_text(program)
    done = subprocess.run(
        [sys.executable, "-W", "error", "program.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT / "examples")},
    )
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
