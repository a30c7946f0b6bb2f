"""Watched values against NumPy's intermediates, on both chips."""

import ml_dtypes
import numpy as np
import pytest
import test_planners
import test_rings
from kernel_helpers import tensor
from watch_support import CHIPS, line_of, marked, product, relay, shifted_problem

import flash_attention
import mx_matmul
import ring_attention
import simt_spmv
import tiles
import tlasim
import tlasim.tla as tla

assert_equal, assert_close = np.testing.assert_array_equal, np.testing.assert_allclose


@pytest.fixture(params=CHIPS, ids=["950", "910B"])
def chip(request):
    with tlasim.options(chip=request.param):
        yield request.param


def operand(array, by_columns):
    if by_columns:
        return tensor(np.ascontiguousarray(array.T), tla.arch.ColumnMajor)
    return tensor(array)


@pytest.mark.parametrize("depth", [96, 32], ids=["whole", "in parts"])
@pytest.mark.parametrize("by_columns", [False, True], ids=["rows", "columns"])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.int8])
def test_tiles_of_the_cube(chip, dtype, by_columns, depth):
    m, k, n = 37, 69, 45
    rng = np.random.default_rng(0)
    a, b = rng.integers(-9, 9, (m, k)), rng.integers(-9, 9, (k, n))
    c = np.zeros((m, n), np.int32 if dtype is np.int8 else np.float32)
    arguments = *(operand(side.astype(dtype), by_columns) for side in (a, b)), tensor(c)
    compiled = tla.compile(product, *arguments, depth)
    with tlasim.options(watch=marked("a1", "b1", "a0", "b0", "mmad", "out")):
        watched = compiled(*arguments).watched
    assert watched.notes == []
    assert_equal(watched.one("a1", memory="l1"), a)
    assert_equal(watched.one("b1", memory="l1"), b)
    assert_equal(watched.one("a0", memory="l0a"), a)
    for turn, start in enumerate(range(0, k, depth)):
        end = start + depth
        assert_equal(watched.one("b0", memory="l0b", iteration=turn), b[start:end])
        assert_equal(watched.one("total", memory="l0c", iteration=turn), a[:, :end] @ b[:end])
    assert_equal(watched.one("c", memory="gm"), a @ b)
    assert watched.one("a0").dtype == (np.float32 if dtype is ml_dtypes.bfloat16 else dtype)


def test_tiles_registers_masks_and_scalars_of_a_vector_core(chip):
    x, y, launch, _ = shifted_problem()
    plain, unwatched = launch(), y.copy()
    y[:] = 0
    lines = marked("first", "mine", "tile", "row", "pair", "value", "positive", "unused", "inside")
    lines += marked("unrolled", "condition", "result", "store", "leave")
    with tlasim.options(watch=lines):
        result = launch()
    assert (result.cycles, result.findings) == (plain.cycles, plain.findings)
    assert y.tobytes() == unwatched.tobytes()
    assert len(plain.watched) == 0

    watched = result.watched
    assert watched.notes == []
    assert " ".join(watched.names) == (
        "first mine tile row tail left value positive unused grown total condition result out y"
    )
    with np.errstate(invalid="ignore"):
        expected = np.where(x > 0, np.exp(2 * x - 1), np.log(x))
    assert_equal(watched.stack("first"), [0, 4])
    assert_equal(watched.stack("row"), [0, 1, 2, 3, 0, 1, 2])
    assert_equal(watched.stack("condition", block=1), [False, True, False])
    assert_equal(watched.stack("tail"), np.tile(np.arange(64) < 50, (7, 1)))
    assert_equal(watched.stack("left"), np.zeros(7))
    assert_equal(watched.stack("positive"), np.pad(x > 0, ((0, 0), (0, 14))))
    for name, lanes in {"value": x, "unused": 3 * x, "result": expected}.items():
        assert_close(watched.stack(name, kind="register")[:, :50], lanes, rtol=1e-6)
    assert_close(watched.one("grown", block=1, row=2)[:50], np.exp(2 * x[6] - 1), rtol=1e-6)
    turns = watched.stack("total", block=0, row=1)[:, :50]
    assert_close(turns, [2 * x[1] + 1, 4 * x[1] + 3, 8 * x[1] + 7], atol=1e-5)
    assert_close(watched.stack("out", memory="ub")[:, 0], expected, rtol=1e-6)
    for block, rows in enumerate([slice(0, 4), slice(4, 7)]):
        assert_equal(watched.one("mine", block=block, memory="gm"), x[rows])
        assert_equal(watched.one("tile", block=block, memory="ub"), x[rows])
        assert_close(watched.one("y", block=block), expected[rows], rtol=1e-6)


def test_the_stages_of_attention_with_a_tail(chip):
    problem = flash_attention.prepare(heads=1, length=200, depth=64, blocks=2)
    q, k, v = (array[0] for array in problem.float_inputs())
    pieces = "tla.copy(scores, total", "weight = tla.exp(", "weights = exponentiate("
    pieces += "tla.copy(part(both_halves", "total = weigh_values(", "tla.copy(rows_at(chip.update"
    lines = [line_of(piece, flash_attention.__file__) for piece in pieces]
    with tlasim.options(watch=lines):
        watched = problem.run().watched.select(block=0)
    assert watched.notes == []

    scores = k @ q[:128].T
    weights = np.exp((scores[128:] - scores.max(axis=0)) / 8)
    assert_close(watched.one("scores", step=1), scores[128:], atol=1e-3)
    for half in (0, 1):
        own = watched.select(sub_block=half, step=1)
        wanted = weights[:, 64 * half : 64 * half + 64]
        assert_close(own.stack("weight"), wanted, rtol=1e-4)
        assert_close(own.one("weights", line=lines[2]), wanted, atol=1e-3)
        assert_close(own.one("both_halves", memory="l1"), wanted, atol=1e-3)
    update = weights.astype(np.float16).astype(np.float32).T @ v[128:]
    assert_close(watched.one("total", memory="l0c", step=2), update, atol=1e-2)
    assert_close(watched.one(line=lines[5], memory="ub", step=2), update, atol=1e-2)


def test_the_slots_of_a_ring(chip):
    problem = ring_attention.prepare(heads=1, length=128, depth=64, blocks=1)
    q, k, _ = (array[0] for array in problem.float_inputs())
    with tlasim.options(watch=line_of("scores.push(", ring_attention.__file__)):
        assert_close(problem.run().watched.one(), k @ q.T, atol=1e-3)


def test_a_line_in_a_helper_serves_all_its_calls(chip):
    x, _, launch, _ = shifted_problem()

    with tlasim.options(watch=line_of("value: tla.VectorSSA = source.load()", tiles.__file__)):
        assert_equal(launch().watched.stack("value")[:, :50], x)


def test_each_simt_thread_has_its_own_values():
    problem = simt_spmv.prepare(rows=5, blocks=1)
    pieces = "row = batch * TEAMS", "y[row] = partial"
    with tlasim.options(watch=[line_of(piece, simt_spmv.__file__) for piece in pieces]):
        watched = problem.run().watched
    threads = np.arange(simt_spmv.TEAM * simt_spmv.TEAMS)
    assert_equal(watched.stack("row"), threads // simt_spmv.TEAM)
    assert watched.one("row", thread=simt_spmv.TEAM) == 1
    assert [value.thread for value in watched["y[row]"]] == [simt_spmv.TEAM * r for r in range(5)]
    assert_close(watched.stack("y[row]"), problem.reference(*problem.float_inputs()), atol=1e-4)


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
@pytest.mark.parametrize(("split", "planner"), [("rows", "linear"), ("columns", "reuse")])
def test_tiles_are_popped_once_they_have_arrived(chip, split, planner):
    m, n, rng = 37, 50, np.random.default_rng(0)
    a, b = rng.integers(-4, 4, (test_rings.TILES, m, n)), rng.integers(-4, 4, (n, n))
    arrays = a.reshape(-1, n).astype("f2"), b.astype("f2"), np.zeros((len(a) * m, n), "f4")
    arguments = *(tensor(array).mark_layout_dynamic() for array in arrays), m, n
    kernel, options = test_rings.there_and_back, f"--planner {planner}"
    compiled = tla.compile(kernel, *arguments, 2, split, options=options)
    pieces = "result = outward.pop(", "outward.push(product(inward", "inward.push("
    popped, multiplied, pushed = (line_of(piece, test_rings.__file__) for piece in pieces)
    with tlasim.options(watch=[popped, multiplied, pushed]):
        watched = compiled(*arguments, block_num=2).watched
    assert watched.notes == []
    for t in range(len(a)):
        for line, expected in [(popped, a[t] @ b), (pushed, a[t])]:
            halves = [value.array for value in watched.select(line=line, t=t)]
            assert_equal(np.concatenate(halves, axis=int(split == "columns")), expected)
        assert_equal(watched.one(line=multiplied, memory="l0a", t=t), a[t])
        assert_equal(watched.one(line=multiplied, memory="ub", t=t), a[t] @ b)


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
def test_buffers_that_share_bytes(chip):
    x = np.random.default_rng(0).random((2, 35000), np.float32)
    arguments = tensor(x), tensor(np.zeros_like(x))
    kernel, options = test_planners.scheduled, "--planner packed"
    compiled = tla.compile(kernel, *arguments, (35000, 34560), "aAbB", options=options)
    with tlasim.options(watch=line_of("tla.copy(buffers[row]", test_planners.__file__)):
        first, second = compiled(*arguments).watched
    assert_equal(first.array, x[:1])
    assert_equal(second.array, x[1:, :34560])


@pytest.mark.parametrize("dtype", ["fp8", "fp4"])
def test_microscaled_operands_and_their_scales(dtype):
    problem = mx_matmul.prepare(m=38, n=70, k=64, dtype=dtype, blocks=1)
    pieces = "tla.copy(a_scale1", "tla.copy(b_scale1", "tla.copy(a0", "tla.copy(b0"
    with tlasim.options(watch=[line_of(piece, mx_matmul.__file__) for piece in pieces]):
        a_scale, b_scale, a, b = (value.array for value in problem.run().watched)
    assert_equal(a * a_scale.repeat(32, axis=1), problem.inputs[0])
    assert_equal(b * b_scale.repeat(32, axis=0), problem.inputs[1])


def test_a_view_of_global_memory_is_read_after_the_waits_before_it(chip):
    x = np.random.default_rng(0).random((4, 64), np.float32)
    arguments = tensor(x), tensor(np.zeros_like(x))
    with tlasim.options(watch=marked("relayed")):
        assert_equal(tla.compile(relay, *arguments)(*arguments).watched.one("written"), x)
