"""Each form of statement gives its own values, under the names that it gives them."""

# ruff: noqa: F841, RUF059  (a variable may be there only to be watched)

import ast
import collections
import sys

import numpy as np
import pytest
from kernel_helpers import tensor
from lane_reference import differences
from random_kernels import eager, generate
from watch_support import CHIPS, UB, line_of

import tlasim
import tlasim.tla as tla
from tiles import LANES, first_lanes, load, part, rows_at, store
from tlasim.errors import TlaOptionError

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")


def values_at(mark, launch):
    """By name, the arrays that the marked line gives, as lists."""
    with tlasim.options(watch=line_of(f"  # {mark}!", __file__)):
        watched = launch().watched
    return {name: watched.stack(name).tolist() for name in watched.names}


@tla.kernel(auto_sync="v0")
def forms(x, out):
    tile = rows_at(tla.allocate((4, LANES), tla.Float32, UB, 32), 4, LANES, LANES)
    with tla.vector():
        rows = x.origin_shape[0]  # first extent!
        _, columns = x.origin_shape  # second extent!
        height, width = x.origin_shape  # unused extents!
        tall = x.origin_shape[0]  # unused extent!
        narrow = rows_at(x.ptr, 2, columns, LANES)
        two, wide = narrow.origin_shape  # one known extent!
        known = narrow.origin_shape[0]  # known extent!
        more, fewer = rows + 1, columns - 1  # one unused!
        rows, columns = columns, rows + columns  # rotation!
        larger = rows if rows > columns else columns  # choice!
        for block in tla.range(2):
            out[block] = block + fewer + wide + rows + columns  # loop named block!
        tla.copy(tile, x)
        with tla.vec.func(mode="simd"):
            tail = tla.update_mask(fewer, tla.Float32)[0]  # half a pair!
            same = first_lanes(fewer)  # half a pair from a helper!
            first, second = [load(tile, row) for row in range(2)]  # comprehension!
            odd = tla.deinterleave(first, second)[1]  # unused half!
            total = first
            for row in tla.range_constexpr(3):
                following = row + 1
                total = total + load(tile, following)  # turns!
            store(tla.where(tail, tla.where(same, total, first), second), tile)


X = np.arange(4 * LANES, dtype=np.float32).reshape(4, LANES)
ALL_BUT_LAST = [[True] * 63 + [False]]


@pytest.fixture(scope="module")
def launch_forms():
    arguments = tensor(X).mark_layout_dynamic(), tensor(np.zeros(2, np.int32))
    compiled = tla.compile(forms, *arguments)
    return lambda: compiled(*arguments)


@pytest.mark.parametrize(
    ("mark", "expected"),
    {
        "first extent": {"rows": [4]},
        "second extent": {"columns": [64]},
        "unused extents": {"height": [4], "width": [64]},
        "unused extent": {"tall": [4]},
        "one known extent": {"wide": [64]},
        "one unused": {"more": [5], "fewer": [63]},
        "rotation": {"columns": [68]},
        "choice": {"larger": [68]},
        "half a pair": {"tail": ALL_BUT_LAST},
        "half a pair from a helper": {"same": ALL_BUT_LAST},
        "comprehension": {"first": [X[0].tolist()], "second": [X[1].tolist()]},
        "unused half": {"odd": [X[:2].ravel()[1::2].tolist()]},
        "turns": {"total": X.cumsum(axis=0)[1:].tolist()},
    }.items(),
    ids=lambda mark: mark if isinstance(mark, str) else "",
)
def test_an_assignment(launch_forms, mark, expected):
    assert values_at(mark, launch_forms) == expected


def test_an_extent_that_is_known_does_not_give_its_neighbour(launch_forms):
    with pytest.raises(TlaOptionError, match="produces no"):
        values_at("known extent", launch_forms)


def test_a_loop_may_be_named_like_an_attribute(launch_forms):
    with tlasim.options(watch=line_of("  # loop named block" + "!", __file__) + ":block_2=1"):
        (value,) = launch_forms().watched
    assert (value.block, value.loops, value.array) == (0, {"block_2": 1}, 1 + 63 + 64 + 64 + 68)


@tla.kernel
def framed(x, y):
    with tla.Kernel(2, 3, threads=(4, 2)) as (bx, by):  # frame!
        mine = part(x, by * 3, bx * 5, 3, 5)
        for i, j in tla.Parallel(3, 5):  # parallel!
            y[by * 3 + i, bx * 5 + j] = mine[i, j] * 2  # element!
        across, down = tla.get_thread_bindings()  # bindings!
        lane = tla.arch.thread_idx()[0]  # first axis!
        if lane + down < 0:
            y[0, 0] = across


def test_a_launch_frame_and_its_threads():
    x = np.arange(90, dtype=np.int32).reshape(9, 10)
    arguments = tensor(x), tensor(np.zeros_like(x))
    compiled = tla.compile(framed, *arguments)

    def launch():
        return compiled(*arguments)

    assert values_at("frame", launch) == {"bx": [0, 1] * 3, "by": [0, 0, 1, 1, 2, 2]}
    across, down = [0, 1, 2, 3] * 12, ([0] * 4 + [1] * 4) * 6
    assert values_at("bindings", launch) == {"across": across, "down": down}
    assert values_at("first axis", launch) == {"lane": across}
    rounds = [r for thread in range(8) for r in range(thread, 15, 8)] * 6
    indices = {"i": [r // 5 for r in rounds], "j": [r % 5 for r in rounds]}
    assert values_at("parallel", launch) == indices
    with tlasim.options(watch=line_of("  # element" + "!", __file__) + ":i=2:j=1"):
        np.testing.assert_array_equal(launch().watched.stack(), 2 * x[2::3, 1::5].ravel())


@tla.kernel
def guarded(x):
    tile = rows_at(tla.allocate((4, LANES), tla.Float32, UB, 32), 1, LANES, LANES)
    mutex = tla.mutex("tile")
    with tla.vector(), tla.mutex_guard(mutex):
        tla.copy(tile, part(x, tla.arch.block_idx() + 2, 0, 1, LANES))  # guarded!


def test_a_statement_under_a_mutex_guard_gives_no_intermediates():
    compiled = tla.compile(guarded, tensor(X))
    assert values_at("guarded", lambda: compiled(tensor(X))) == {"tile": [X[2:3].tolist()]}


def assignments(source):
    """By line, the variables that are assigned there, and whether each is surely computed."""
    found = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Subscript):
            names = [name.id for name in getattr(node.targets[0], "elts", node.targets)]
            values = getattr(node.value, "elts", [node.value] * len(names))
            makes = ("tla.cmp(", "tla.add(", "tla.sub(", "tla.where(", "tla.update_mask(")
            found[node.lineno] = {
                name: ast.unparse(value).startswith(makes)
                for name, value in zip(names, values, strict=True)
            }
    return found


def run_in_python(program, lines):
    """What Python itself assigns on these lines, when it runs the kernel's text over NumPy."""
    assigned, last = collections.defaultdict(list), None

    def follow(frame, event, _):
        nonlocal last
        if frame.f_code.co_name != "program":
            return None
        for name in lines.get(last, ()):
            value = frame.f_locals[name]
            array = getattr(value, "values", getattr(value, "value", value))
            assigned[last, name].append(np.array(array, ndmin=1))
        last = frame.f_lineno if event == "line" else None
        return follow

    kernel, outer = program.define(eager, "<eager>"), sys.gettrace()
    sys.settrace(follow)
    try:
        with np.errstate(all="ignore"):
            kernel(*map(eager.argument, program.arguments().values()))
    finally:
        sys.settrace(outer)
    return assigned


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("chip", CHIPS, ids=["950", "910B"])
def test_each_assignment_of_a_random_kernel_agrees_with_python(chip, seed):
    program = generate(seed)
    start = program.source[: program.source.index("with tla.vector")].count("\n")
    lines = {line: names for line, names in assignments(program.source).items() if line > start}
    arguments = [
        tensor(a) if isinstance(a, np.ndarray) else a for a in program.arguments().values()
    ]
    with tlasim.options(chip=chip):
        compiled = tla.compile(program.kernel(), *arguments, cache=False)
    texts = [f"<random kernel {seed}>:{line}" for line in lines]
    _, outcomes = tlasim._native.compile_twin(compiled._twins.with_recipe, texts)
    texts = [text for text, (problem, _) in zip(texts, outcomes, strict=True) if not problem]
    with tlasim.options(chip=chip, watch=texts):
        watched = compiled(*arguments).watched
    assert [note for note in watched.notes if "did not run" not in note] == []

    for (line, name), expected in run_in_python(program, lines).items():
        got = [np.atleast_1d(value.array) for value in watched.select(name, line=line)]
        if got or lines[line][name]:
            got, expected = np.array(got), np.array(expected)
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype), (line, name)
            assert not differences(got, expected).any(), (line, name)
