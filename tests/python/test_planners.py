"""The three planners: what fits, what shares, and that sharing is safe."""

import json
import re

import h5py
import numpy as np
import pytest
import random_buffers
import tla_sim_support
from kernel_helpers import marked_line, tensor
from random_buffers import allocations, compute, part, row_in_ub, sharing_pairs

import tlasim.tla as tla

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")

UNIT = 62 * 256  # floats in a quarter of the 248 KiB of UB


@tla.kernel
def scheduled(x, y, sizes: tla.Constexpr[tuple], order: tla.Constexpr[str]):
    """Buffer `a` is loaded at the letter "a" of `order`, and stored at "A"."""
    buffers = [row_in_ub(size) for size in sizes]
    with tla.vector():
        for letter in order:
            row = ord(letter.lower()) - ord("a")
            loaded = tla.flag(f"loaded{row}", tla.pipes.MTE2, tla.pipes.MTE3)
            if letter.islower():
                tla.copy(buffers[row], part(x, row, 0, 1, sizes[row]))
                tla.set_flag(loaded)
            else:
                tla.wait_flag(loaded)
                tla.copy(part(y, row, 0, 1, sizes[row]), buffers[row])


def run_schedule(quarters, order, planner):
    sizes = tuple(int(count * UNIT) for count in quarters)
    x = np.random.default_rng(0).random((len(sizes), max(sizes)), np.float32)
    y = np.zeros_like(x)
    options = f"--planner {planner}"
    compiled = tla.compile(scheduled, tensor(x), tensor(y), sizes, order, options=options)
    assert compiled(tensor(x), tensor(y)).findings == []
    np.testing.assert_array_equal(y, np.where(np.arange(max(sizes)) < np.c_[list(sizes)], x, 0))
    return compiled


def test_what_overflows_under_linear_fits_under_reuse():
    with pytest.raises(tla.TlaKernelCompileError, match="it needs 380928 bytes, and 253952 are"):
        run_schedule((3, 3), "aAbB", "linear")
    assert sharing_pairs(run_schedule((3, 3), "aAbB", "reuse")) == 1


def test_what_overflows_under_reuse_fits_under_packed():
    # The hole that `a` leaves below `b` is too small for `c`.
    with pytest.raises(tla.TlaKernelCompileError, match=r"reuse needs 317440 .* only 253952"):
        run_schedule((1, 1, 3), "abAcBC", "reuse")
    assert sharing_pairs(run_schedule((1, 1, 3), "abAcBC", "packed")) == 1


@pytest.mark.parametrize(
    ("eighths", "order"),
    [((2, 4, 2, 3, 2), "eabBcAdEDC"), ((3, 4, 3, 2, 1, 4, 2), "cCaebBgAfFdEGD")],
)
def test_packed_fills_ub_exactly_where_no_order_of_first_fit_does(eighths, order):
    run_schedule([n / 2 for n in eighths], order, "packed")


def test_nothing_fits_what_is_live_at_once():
    with pytest.raises(tla.TlaKernelCompileError, match="317440 bytes are live at once") as caught:
        run_schedule((2, 3), "abAB", "packed")
    assert "from step 2 to 4" in str(caught.value)


@pytest.mark.parametrize(("buffers", "pairs"), [(4, 0), (5, 1), (6, 2), (8, 4)])
def test_packed_shares_no_more_than_it_must(buffers, pairs):
    order = "".join(letter + letter.upper() for letter in "abcdefgh"[:buffers])
    assert sharing_pairs(run_schedule([1] * buffers, order, "packed")) == pairs
    assert sharing_pairs(run_schedule([1] * buffers, order, "reuse")) == buffers * (buffers - 1) / 2


def test_the_checker_would_notice_sharing_without_its_flags():
    text = run_schedule((1, 1), "aAbB", "reuse")._kernel.disassemble()
    bare, count = re.subn(r"(?m)^ *(set_flag MTE3, MTE2|wait_flag MTE2, MTE3).*\n", "", text)
    assert count == 2
    tla_sim_support.build(bare)
    done = tla_sim_support.run("kernel.bin", "--json")
    assert "race" in [finding["kind"] for finding in json.loads(done.stdout)["findings"]]


@tla.kernel
def two_phases(x, y, between: tla.Constexpr[str]):
    first, second = row_in_ub(64), row_in_ub(64)
    loaded = tla.flag("loaded", tla.pipes.MTE2, tla.pipes.MTE3)
    stored = tla.flag("stored", tla.pipes.MTE3, tla.pipes.VECTOR)
    relayed = tla.flag("relayed", tla.pipes.VECTOR, tla.pipes.MTE2)
    with tla.vector():
        for row, buffer in enumerate((first, second)):
            tla.copy(buffer, part(x, row, 0, 1, 64))
            tla.set_flag(loaded)
            tla.wait_flag(loaded)
            tla.copy(part(y, row, 0, 1, 64), buffer)
            if between == "barrier" or (between == "sometimes" and tla.arch.block_idx() == 0):
                tla.pipe_barrier(tla.pipes.ALL)
            elif between == "relay":
                for flag in (stored, relayed):
                    tla.set_flag(flag)
                    tla.wait_flag(flag)


@pytest.mark.parametrize(
    ("between", "is_proved"), [("barrier", True), ("relay", True), ("sometimes", False)]
)
def test_sharing_that_the_kernel_orders_gets_nothing_added(between, is_proved):
    x = tensor(np.zeros((2, 64), np.float32))
    compiled = tla.compile(two_phases, x, x, between, options="--planner reuse")
    assert sharing_pairs(compiled) == 1
    added = re.findall(r"(?m)^\.sync .*shared_bytes", compiled._kernel.disassemble())
    assert len(added) == (0 if is_proved else 2)


@tla.kernel(auto_sync="v0")
def rounds(x, y):
    """Two chains in one loop, whose tiles meet an edge only if the shape is dynamic."""
    a, b, c, d = (row_in_ub(2 * UNIT) for _ in range(4))
    with tla.vector():
        for i in tla.range(tla.arch.block_idx(), 3, tla.arch.block_num()):  # here
            for row, (source, result) in enumerate([(a, b), (c, d)]):
                tla.copy(source, part(x, row, i * 2 * UNIT, 1, 2 * UNIT))
                compute(result, lambda value: value + 1.0, source)
                tla.copy(part(y, row, i * 2 * UNIT, 1, 2 * UNIT), result)


def test_buffers_that_each_round_rewrites_share_within_the_loop():
    x = np.random.default_rng(0).random((2, 6 * UNIT), np.float32)
    y = np.zeros_like(x)
    assert rounds(tensor(x), tensor(y), options="--planner reuse")().findings == []
    np.testing.assert_array_equal(y, x + 1)


def test_an_overflow_names_the_loop_that_keeps_a_buffer():
    x = tensor(np.zeros((2, 6 * UNIT), np.float32)).mark_layout_dynamic()
    with pytest.raises(tla.TlaKernelCompileError, match="lives through this loop") as caught:
        tla.compile(rounds, x, x, options="--planner packed")
    assert f":{marked_line(rounds.fn)[0]}" in str(caught.value)


def test_a_raw_address_keeps_its_memory_linear():
    @tla.kernel
    def kernel(out):
        first, second = row_in_ub(8), row_in_ub(8)
        first[0, 0] = 1.0
        second[0, 0] = 2.0
        raw = tla.make_ptr(tla.Float32, 0, tla.AddressSpace.ub)
        out[0] = tla.make_tensor_like(raw, out, tla.arch.RowMajor)[0]

    out = np.zeros(1, np.float32)
    kernel(tensor(out), options="--planner reuse")()
    assert out[0] == 1


def test_dynamic_ub_lies_above_what_is_shared():
    @tla.kernel
    def kernel():
        rest = tla.arch.get_dyn_ub(tla.Float32, 32)
        for size in (64, 128):
            tile = row_in_ub(size)
            tile[0, 0] = 1.0
        tla.make_tensor_like(rest, tile, tla.arch.RowMajor)[0, 0] = 2.0

    assert allocations(tla.compile(kernel, options="--planner reuse"))["rest"]["address"] == 512


def test_the_memory_map_and_the_trace_show_lifetimes():
    compiled = run_schedule((1, 1, 2), "abAcBC", "reuse")
    compiled.save("kernel.bin")
    rows = tla_sim_support.objdump("kernel.bin", "--memory-map").splitlines()
    assert [re.search(r" (\d-\d) +\|(.*)\|", row).groups() for row in rows[1:]] == [
        ("1-3", "###..."),
        ("2-5", ".####."),
        ("4-6", "...###"),
    ]
    tla_sim_support.report("kernel.bin", "--trace", "trace.h5")
    with h5py.File("trace.h5") as trace:
        buffers = json.loads(trace["run"][()].tobytes())["buffers"]
    assert [(b["first_step"], b["last_step"]) for b in buffers[-3:]] == [(1, 3), (2, 5), (4, 6)]


@pytest.mark.parametrize("flag", ["--planner best", "--verify all"])
def test_an_unknown_choice_lists_the_known_ones(flag):
    with pytest.raises(tla.TlaKernelCompileError, match=r"must be one of (linear|none), "):
        tla.compile(tla.kernel(lambda: None), options=flag)


@pytest.mark.parametrize("seed", range(24))
def test_all_planners_agree_with_numpy_on_a_random_kernel(seed):
    options = "--npu-arch 2201" if seed < 6 else ""
    problems, pairs = random_buffers.check(random_buffers.generate(seed), options)
    assert problems == []
    assert pairs["linear"] == 0 < pairs["reuse"]
