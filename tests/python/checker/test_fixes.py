"""A race's fix, followed to the letter, must cure it."""

import importlib.util
import re
import textwrap

import pytest

from checker.support import findings, ramp, the_finding

HEAD = """import tlasim.tla as tla
from checker.support import order, row

@tla.kernel
def kernel(y, x):
    local = tla.allocate((4, 64), tla.Float32, tla.AddressSpace.ub, 256)
    tile = tla.make_tensor_like(local, x, tla.arch.RowMajor)
    added = ADDED
    with tla.vector():
"""
BODIES = {
    "into a loop": """
        tla.copy(tile, x)
        for i in tla.range(4):
            tla.copy(row(y, i), row(tile, i))
    """,
    "out of a loop": """
        for i in tla.range(4):
            tla.copy(row(tile, i), row(x, i))
        tla.copy(y, tile)
    """,
    "between loops": """
        for i in tla.range(4):
            tla.copy(row(tile, i), row(x, i))
        for j in tla.range(2):
            tla.copy(row(y, j), row(tile, j))
    """,
    "out of a branch": """
        for i in tla.range(4):
            if i == 0:
                tla.copy(tile, x)
            tla.copy(row(y, i), row(tile, i))
            order(tla.pipes.MTE3, tla.pipes.MTE2)
    """,
    "to the next iteration": """
        for i in tla.range(4):
            tla.copy(row(tile, 0), row(x, i))
            order(tla.pipes.MTE2, tla.pipes.MTE3)
            tla.copy(row(y, i), row(tile, 0))
    """,
    "to the next round of an unrolled loop": """
        for i in tla.range_constexpr(4):
            tla.copy(row(tile, 0), row(x, i))
            order(tla.pipes.MTE2, tla.pipes.MTE3)
            tla.copy(row(y, i), row(tile, 0))
    """,
}
FIX = re.compile(
    r"add a flag .*(tla\.flag\(name.*?\)): set it after (?:the \w+ at )?line (\d+), "
    r"and wait for it before (?:the \w+ at )?line (\d+)(; set it once before the loop)?"
)


def drawn(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return findings(module.kernel, ramp(4, 64), ramp(4, 64))


def indent_of(line):
    return line[: -len(line.lstrip())]


def applied(fix, text):
    flag, after, before, primed = FIX.match(fix).groups()
    lines = text.replace("ADDED", flag.replace("name", "'added'")).splitlines()
    last, wait = int(after) - 1, int(before) - 1
    margin = indent_of(lines[last])
    while last + 1 < len(lines) and indent_of(lines[last + 1]) > margin:
        last += 1
    lines[last] += f"\n{margin}tla.set_flag(added)"
    lines[wait] = f"{indent_of(lines[wait])}tla.wait_flag(added)\n{lines[wait]}"
    if primed:
        lines.insert(HEAD.count("\n"), "        tla.set_flag(added)")
        lines.append("        tla.wait_flag(added)")
    return "\n".join(lines)


@pytest.mark.parametrize("shape", BODIES)
def test_the_flag_of_a_fix_cures_the_race(shape, tmp_path):
    text = HEAD + textwrap.indent(textwrap.dedent(BODIES[shape]).strip(), " " * 8)
    found = drawn(tmp_path / "faulty.py", text.replace("ADDED", "None"))
    race = the_finding([one for one in found if "same pipe" not in one.message], "race")
    assert drawn(tmp_path / "repaired.py", applied(race.fix, text)) == []
