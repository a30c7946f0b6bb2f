"""Every public name of `tlasim.tla` is tested, documented and known to a type checker."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import api_reference
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")

TESTS = Path(__file__).parent
ROOT = TESTS.parents[1]


def attributes_used(sources):
    """Each dotted name that the code reads, and each attribute alone, as `.name`."""
    nodes = (node for source in sources for node in ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    return {text for node in attributes for text in (ast.unparse(node), "." + node.attr)}


def unused_names(used):
    wanted = set()
    for name, value in api_reference.public_names():
        wanted.add(name)
        if isinstance(value, type):
            members = [*api_reference.constants_of(value), *dict(api_reference.members_of(value))]
            wanted.update("." + member for member in members if member[0] != "_")
    return sorted(wanted - used)


def test_every_public_name_is_used_by_a_test():
    files = [*TESTS.rglob("test_*.py"), *TESTS.glob("ops/*support.py")]
    sources = [file.read_text() for file in files if file != Path(__file__)]
    assert unused_names(attributes_used(sources)) == []


def test_a_name_in_a_comment_or_a_string_does_not_count_as_used():
    unused = unused_names(attributes_used(["tla.add(x.load(), 'tla.sub')  # tla.mul"]))
    assert {"tla.sub", "tla.mul", ".store"} <= set(unused)
    assert not {"tla.add", ".load"} & set(unused)


def test_the_reference_is_current():
    page, text = ROOT / "docs" / "api.md", api_reference.render()
    if "TLASIM_UPDATE_DOCS" in os.environ:
        page.write_text(text)
    current = page.read_text() == text
    assert current, f"run this test with TLASIM_UPDATE_DOCS=1 to renew {page}"


TYPED_SCRIPT = """\
import tlasim.tla as tla

@tla.kernel(auto_sync="v0")
def kernel(x: tla.Tensor, rows: tla.Constexpr[int]) -> None:
    pointer = tla.allocate(rows * 64, tla.Float32, tla.AddressSpace.ub, 256)
    tile = tla.make_tensor_like(pointer, x, tla.arch.RowMajor)
    mask, rest = tla.update_mask(rows)
    tile.store(tla.full(1.0, tla.Float32) * 2.0, mask=mask)
    reveal_type(tile)  # Tensor
    reveal_type(rest)  # Int32
    reveal_type(tla.cmp(tile.load(), 0.0, "lt"))  # MaskSSA
    reveal_type(tla.arch.block_idx())  # Int32
    tla.alocate  # attr-defined
    tla.arch.block_dim  # attr-defined
    tile.origin  # attr-defined
    tla.copy(tile, pointer)  # arg-type
    tla.mmad(tile, tile, tile, init=True)  # call-arg

reveal_type(tla.compile(kernel)().time_us)  # float
"""


def test_a_type_checker_knows_every_name_and_finds_mistakes(tmp_path):
    names = [name for name, _ in api_reference.public_names()]
    (tmp_path / "script.py").write_text(TYPED_SCRIPT + "\n".join(names) + "\n")
    # With no search path of its own, mypy must find the installed package and its py.typed.
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", "script.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    pattern = r'^script.py:(\d+): (?:error: .*\[([\w-]+)\]|note: Revealed type is ".*?(\w+)")$'
    found = re.findall(pattern, report, re.MULTILINE)
    lines = enumerate(TYPED_SCRIPT.splitlines(), 1)
    expected = [(number, line.partition("  # ")[2]) for number, line in lines if "  # " in line]
    assert [(int(number), code or kind) for number, code, kind in found] == expected, report
