"""`check_values`: the origins of NaNs and infinities in outputs, and what was not written."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import tla_sim_support
from kernel_helpers import launch, marked_line, tensor
from ops.cube_support import multiply, to_l1
from ops.support import BF16, Stored, on_chip, staged, tile

import ring_attention
import tlasim
import tlasim.tla as tla
from tlasim.errors import TlaOptionError

INF, NAN = np.inf, np.nan
ADD = tla.params.AtomicMode.ADD

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")


@pytest.fixture(params=["Ascend950PR_9589", "Ascend910B2"])
def each_chip(request):
    with tlasim.options(chip=request.param):
        yield request.param


def checked(kernel, *arguments, block_num=1):
    with tlasim.options(check_values=True):
        return launch(kernel, *arguments, block_num=block_num).findings


def lines(finding):
    return [location.line for location in finding.locations]


def line(function, mark="# here"):
    return marked_line(function, mark)[0]


@tla.kernel(auto_sync="v0")
def by_rows(body: tla.Constexpr, out, x, y):
    """Block b gives `body` a register of x and one of y, for each of rows 4 * b to 4 * b + 3."""
    with tla.vector():
        first = tla.arch.block_idx() * 4
        parts = [tile(t, (first, 0), (4, t.shape[1])) for t in (out, x, y)]
        tiles = on_chip(parts[0]), staged(parts[1]), staged(parts[2])
        with tla.vec.func(mode="simd"):
            for row in tla.range(4):  # rows
                result, a, b = [tile(t, (row, 0), (1, t.shape[1])) for t in tiles]
                result.store(body(a.load(), b.load()))
        tla.copy(parts[0], tiles[0])  # out


def ones(dtype=np.float32, rows=8):
    return np.ones((3, rows, 256 // np.dtype(dtype).itemsize), dtype)


def everywhere(dtype=tla.Float32):
    return tla.create_mask(pattern=tla.mask.ALL, dtype=dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_an_infinity_names_its_line_operands_block_and_lane(each_chip, dtype):
    def body(a, b):
        quotient = a / b  # here
        return tla.abs(quotient + a) * a

    out, x, y = ones(dtype)
    x[6, 9], y[6, 9] = 3, 0
    (found,) = checked(by_rows, body, out, x, y, block_num=2)
    assert (found.kind, found.severity, found.buffer) == ("non_finite", "warning", "out")
    assert found.message.startswith("inf from 3 / 0")
    assert found.message.endswith("reaches 1 element of 'out' (row 6; column 9)")
    assert found.bytes == range((6 * out.shape[1] + 9) * out.itemsize, found.bytes.stop)
    assert lines(found) == [line(body)] and found.locations[0].block == 1
    turn = "of repeat 2" if "910" in each_chip else "in iteration 2 of the loop"
    assert f"lane 9 {turn}" in found.locations[0].note


def test_a_nan_of_two_infinities_is_an_origin_and_names_them(each_chip):
    def body(a, b):
        low = tla.log(a)  # log
        high = tla.exp(b)  # exp
        return (low + high) * a  # here

    out, x, y = ones(rows=4)
    x[1, 2:5], y[1, 2:5] = 0, 100
    (found,) = checked(by_rows, body, out, x, y)
    assert (
        found.message == "NaN from -inf + inf reaches 3 elements of 'out' (row 1; columns 2 to 4)"
    )
    assert lines(found) == [line(body), line(body, "# log"), line(body, "# exp")]
    assert "log(0)" in found.locations[1].note and "exp(100)" in found.locations[2].note


def test_two_origins_are_two_findings(each_chip):
    def body(a, b):
        root = tla.sqrt(a)  # root
        return root + tla.exp(b)  # exp

    out, x, y = ones(rows=4)
    x[0, 1] = x[3, 7] = -4
    y[2] = 200
    by_line = {f.locations[0].line: f.message for f in checked(by_rows, body, out, x, y)}
    assert by_line == {
        line(body, "# root"): "NaN from sqrt(-4) reaches 2 elements of 'out' "
        "(among rows 0, 3; columns 1, 7; the first is [0, 1])",
        line(body, "# exp"): "inf from exp(200) reaches 64 elements of 'out' "
        "(row 2; columns 0 to 63)",
    }


SILENT = {
    "exp": lambda a, b: tla.exp(tla.log(a)),
    "max": lambda a, b: tla.max(tla.log(a), b),
    "divisor": lambda a, b: b / (b / a),
    "select": lambda a, b: tla.where(tla.cmp(a, 0.0, "gt"), a / a, b),
    "mask": lambda a, b: tla.div(a, a, mask=tla.cmp(a, 0.0, "gt")),
    "reduce": lambda a, b: tla.log(a).reduce(tla.ReductionOp.MAX, mask=everywhere()),
    "input": lambda a, b: tla.min(a, b),
}


@pytest.mark.parametrize("name", SILENT)
def test_what_is_masked_or_absorbed_is_silent_beside_what_is_not(each_chip, name):
    def body(a, b):
        harmless = SILENT[name](a, b)
        return harmless + tla.sqrt(b)  # here

    out, x, y = ones(rows=4)
    x[:, ::3] = INF if name == "input" else 0
    assert checked(by_rows, body, out, x, y) == []
    y[2, 1] = -1
    (found,) = checked(by_rows, body, out, x, y)
    assert lines(found) == [line(body)] and "1 element of 'out' (row 2; column 1)" in found.message


def test_the_example_is_one_that_arrives_however_many_came_before(each_chip):
    def body(a, b):
        high = tla.exp(a)  # exp
        difference = high - high  # here
        return tla.where(tla.cmp(b, 0.0, "gt"), b, difference)

    out, x, y = ones(rows=400)
    x[:], x[399, 63], y[399, 63] = 100, 123, 0
    (found,) = checked(by_rows, body, out, x, y, block_num=100)
    assert lines(found) == [line(body), line(body, "# exp")]
    assert [place.block for place in found.locations] == [99, 99]
    assert "exp(123) in lane 63" in found.locations[1].note


def test_an_input_is_named_with_its_element(each_chip):
    out, x, y = (array.copy() for array in ones(rows=4))
    x[1, 5], y[3, 0] = NAN, INF
    y[2, 2] = x[2, 2] = -INF
    found = checked(by_rows, lambda a, b: a - b, out, x, y)
    assert [f.message for f in found] == [
        "NaN that came in with the input 'x' at [1, 5] reaches 1 element of 'out' "
        "(row 1; column 5)",
        "inf that came in with the input 'y' at [3, 0] reaches 1 element of 'out' "
        "(row 3; column 0)",
        "NaN from -inf - -inf reaches 1 element of 'out' (row 2; column 2); an operand's infinity "
        "came in with the input 'x' at [2, 2]; an operand's infinity came in with the input 'y' at "
        "[2, 2]",
    ]
    assert lines(found[0]) == [line(by_rows, "# out")]


def test_an_infinity_is_shown_as_it_was_made_and_named_once(each_chip):
    def messages(body):
        return [found.message for found in checked(by_rows, body, out, x, y)]

    out, x, y = ones(rows=4)
    x[1, 2] = 0
    assert messages(lambda a, b: -tla.log(a))[0].startswith("-inf from log(0)")
    x[1, 2] = INF
    assert messages(lambda a, b: -a)[0].startswith("inf that came in with the input 'x' at [1, 2]")
    assert messages(lambda a, b: a + -a)[0].count("came in with the input 'x' at [1, 2]") == 1


MOVES = {
    "interleave": (lambda v, a: tla.interleave(a, v)[0], "column 19"),
    "deinterleave": (lambda v, a: tla.deinterleave(a, v)[1], "column 36"),
    "squeeze": (lambda v, a: tla.squeeze(v, tla.cmp(a, 2.0, "gt")), "column 0"),
    "sum": (lambda v, a: v.reduce(tla.ReductionOp.ADD, mask=everywhere()), "column 0"),
    "broadcast": (
        lambda v, a: tla.full(v.reduce(tla.ReductionOp.MAX, mask=everywhere()), tla.Float32),
        "columns 0 to 63",
    ),
    "casts": (
        lambda v, a: v.to(tla.BFloat16, tla.params.CastParams(), everywhere()).to(
            tla.Float32, tla.params.CastParams(), everywhere(tla.BFloat16)
        ),
        "column 9",
    ),
}


@pytest.mark.parametrize("name", MOVES)
def test_an_origin_moves_with_its_lane(each_chip, name):
    move, columns = MOVES[name]

    def body(a, b):
        quotient = a / b  # here
        return move(quotient, a)

    out, x, y = ones(rows=4)
    x[2, 9], y[2, 9] = 3, 0
    (found,) = checked(by_rows, body, out, x, y)
    assert lines(found) == [line(body)] and found.message.endswith(f"(row 2; {columns})")


def test_an_origin_survives_a_gather(each_chip):
    @tla.kernel(auto_sync="v0")
    def reverse(out, x):
        with tla.vector():
            source, logs, result = staged(x), on_chip(x), on_chip(out)
            with tla.vec.func(mode="simd"):
                logs.store(tla.log(source.load()))  # here
            tla.pipe_barrier(tla.pipes.ALL)
            with tla.vec.func(mode="simd"):
                result.store(tla.gather(logs, tla.arange(0, dtype=tla.Int32) * -1 + 63))
            tla.copy(out, result)

    out, x = np.ones((2, 64), np.float32)
    x[3] = 0
    (found,) = checked(reverse, out, x)
    assert found.message == "-inf from log(0) reaches 1 element of 'out' (element 60)"
    assert lines(found) == [line(reverse)]


def test_overflow_in_a_cast_a_sum_and_bfloat16(each_chip):
    def narrow(a, b):
        half = a.to(tla.Float16, tla.params.CastParams(), everywhere())  # here
        return half.to(tla.Float32, tla.params.CastParams(), everywhere(tla.Float16))

    def total(a, b):
        return a.reduce(tla.ReductionOp.ADD, mask=everywhere())  # here

    def product(a, b):
        return a * b  # here

    for body, dtype, value, formula in [
        (narrow, np.float32, 70000, "converting 70000 to f16"),
        (total, np.float32, 2.0**127, "reducing 64 lanes of f32 that range from 1 to 1.7"),
        (product, BF16, 2.0**100, "1.2676506e+30 * 1.2676506e+30"),
    ]:
        out, x, y = ones(dtype, rows=4)
        x[1, 4:6] = y[1, 4:6] = value
        (found,) = checked(by_rows, body, out, x, y)
        assert lines(found) == [line(body)] and found.message.startswith(f"inf from {formula}")


def test_a_constant_is_an_origin(each_chip):
    def body(a, b):
        low = tla.full(-INF, tla.Float32)  # here
        return tla.where(tla.cmp(a, 0.0, "gt"), a, low) + b

    out, x, y = ones(rows=4)
    x[3, 60:] = 0
    (found,) = checked(by_rows, body, out, x, y)
    assert found.message.startswith("-inf from the constant -inf reaches 4 elements")
    assert lines(found) == [line(body)]


def test_scalars_pass_an_origin_through_memory_and_into_lanes(each_chip):
    @tla.kernel(auto_sync="v0")
    def scale(out, x, norms, bias):
        with tla.vector():
            source, result = staged(x), on_chip(out)
            for row in tla.range(4):
                factor = 2.0 / norms[row]  # here
                factor = factor * 3.0 + bias
                with tla.vec.func(mode="simd"):
                    lanes = tile(source, (row, 0), (1, 64)).load()
                    tile(result, (row, 0), (1, 64)).store(lanes * factor)
            tla.copy(out, result)

    out, x, _ = ones(rows=4)
    (found,) = checked(scale, out, x, np.float32([1, 1, 0, 1]), 0.0)
    assert found.message == "inf from 2 / 0 reaches 64 elements of 'out' (row 2; columns 0 to 63)"
    assert lines(found) == [line(scale)] and found.locations[0].iterations == (2,)
    (found,) = checked(scale, out, x, np.ones(4, np.float32), NAN)
    assert found.message.startswith("NaN that came in with the input 'bias' reaches 256 elements")


def test_simt_names_the_thread():
    @tla.kernel
    def invert(out, x):
        pointer = tla.allocate(32, tla.Float32, tla.AddressSpace.ub, 32)
        shared = tla.make_tensor_like(pointer, x, tla.arch.RowMajor)
        with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=(32, 1, 1)):
            thread = tla.arch.thread_idx()[0]
            shared[thread] = 1.0 / x[thread]  # here
            tla.arch.sync_threads()
            out[thread] = shared[31 - thread] + 1.0

    out, x = np.ones((2, 32), np.float32)
    x[5] = 0
    (found,) = checked(invert, out, x)
    assert found.message == "inf from 1 / 0 reaches 1 element of 'out' (element 26)"
    assert lines(found) == [line(invert)] and "in thread 5" in found.locations[0].note


@tla.kernel(auto_sync="v0")
def product(c, a, b, params: tla.Constexpr):
    with tla.cube():
        total = multiply(to_l1(a), to_l1(b), c)
        tla.copy(c, total, params)  # here


def matrices(dtype, result=np.float32):
    return np.zeros((20, 40), result), np.ones((20, 50), dtype), np.ones((50, 40), dtype)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_mmad_spreads_by_row_and_column_and_makes_a_nan(each_chip, dtype):
    c, a, b = matrices(dtype)
    a[17, 33], b[33, 21], b[2, 38] = INF, 0, NAN
    found = checked(product, c, a, b, tla.params.CopyL0C2DstParams())
    assert [f.message.split(";")[0] for f in found] == [
        "inf that came in with the input 'a' at [17, 33] reaches 38 elements of 'c' (row 17",
        "NaN that came in with the input 'b' at [2, 38] reaches 20 elements of 'c' (rows 0 to 19",
        "NaN from 33 + inf * 0 reaches 1 element of 'c' (row 17",
    ]
    assert "tla.mmad" in found[2].locations[0].text
    assert "row 17, column 21 of the tile, at k = 33" in found[2].locations[0].note


@pytest.mark.parametrize("tag", [tla.arch.RowMajor, tla.arch.zN])
def test_fixpipe_overflows_in_its_conversion(each_chip, tag):
    c, a, b = matrices(np.float16, np.float16)
    a[18, 0], b[0, 35] = 300, 400
    arguments = Stored(c, tag).tensor, a, b, tla.params.CopyL0C2DstParams()
    (found,) = checked(product, *arguments)
    assert found.message == (
        "inf from converting 120049 to f16 reaches 1 element of 'c' (row 18; column 35)"
    )
    assert lines(found) == [line(product)]


def test_atomic_sums_overflow(each_chip):
    @tla.kernel(auto_sync="v0")
    def gather_up(out, x):
        with tla.vector():
            tla.copy(out, staged(x), tla.params.CopyUbToGmParams(ADD))  # here

    out, x, _ = ones(np.float16)
    x[2, 3], out[5, 5] = 30016, NAN
    given, made = checked(gather_up, out, x, block_num=4)
    assert given.message.startswith("NaN that came in with the input 'out' at [5, 5]")
    assert made.message.startswith("inf from the atomic sum 60032 + 30016 in f16 reaches 1 element")
    assert lines(made) == [line(gather_up)]

    c, a, b = matrices(np.float16, np.float16)
    a[3, 0], b[0, 4] = 200, 200
    (found,) = checked(product, c, a, b, tla.params.CopyL0C2DstParams(atomic_mode=ADD), block_num=2)
    assert "the atomic sum 40064 + 40064" in found.message and "(row 3; column 4)" in found.message


def test_a_workspace_carries_an_origin_and_is_no_output(each_chip):
    @tla.kernel(auto_sync="v0")
    def two_stages(out, workspace, x):
        with tla.vector():
            first, room = staged(x), tile(workspace, 64, 64)
            with tla.vec.func(mode="simd"):
                first.store(tla.log(first.load()))  # here
            tla.copy(room, first)
            second = staged(room)
            with tla.vec.func(mode="simd"):
                second.store(tla.exp(second.load()))
            tla.copy(out, second)

    (out, x), workspace = np.ones((2, 64), np.float32), np.full(256, NAN, np.float32)
    x[1] = 0
    assert checked(two_stages, out, workspace, x) == []
    x[2] = -1
    (found,) = checked(two_stages, out, workspace, x)
    assert found.message == "NaN from log(-1) reaches 1 element of 'out' (element 2)"
    assert lines(found) == [line(two_stages)]


def test_rings_carry_an_origin_both_ways(each_chip):
    problem = ring_attention.prepare(heads=1, length=130, depth=16, blocks=1)
    problem.inputs[0][0, 70, 2] = NAN
    with tlasim.options(check_values=True):
        (found,) = problem.launch().findings
    assert found.message == (
        "NaN that came in with the input 'q' at [70, 2] reaches 16 elements of 'o' "
        "(row 70; columns 0 to 15)"
    )


def test_a_launch_in_place_is_traced_from_what_it_overwrote(each_chip):
    def body(a, b):
        return tla.log(a)  # here

    _, x, y = ones(rows=4)
    x[1, 1] = 0
    (found,) = checked(by_rows, body, x, x, y)
    assert found.message == "-inf from log(0) reaches 1 element of 'out' (row 1; column 1)"
    assert np.array_equal(np.argwhere(x), [[1, 1]])


def test_float_bits_that_integers_made():
    @tla.kernel
    def raw(out, bits):
        with tla.vector():
            out[0] = (bits + 1).bitcast(tla.Float32)  # here

    (found,) = checked(raw, np.zeros(1, np.float32), 0x7F800000)
    assert found.message.startswith("NaN from ") and lines(found) == [line(raw)]


@pytest.mark.parametrize("tag", [tla.arch.RowMajor, tla.arch.zN])
def test_unwritten_parts_are_in_logical_rows_and_columns(each_chip, tag):
    @tla.kernel(auto_sync="v0")
    def short(c, a, b):
        with tla.cube():
            left = tile(c, (0, 0), (20, 32))
            tla.copy(left, multiply(to_l1(a), to_l1(tile(b, (0, 0), (50, 32))), left))  # here

    c, a, b = matrices(np.float16, np.float16)
    (found,) = checked(short, Stored(c + NAN, tag).tensor, a, b)
    assert (found.kind, found.buffer, lines(found)) == ("unwritten", "c", [line(short)])
    assert found.message.endswith("160 elements of 'c' (rows 0 to 19; columns 32 to 39)")


def test_an_output_of_integers_that_nothing_writes():
    @tla.kernel
    def idle(out, count):  # here
        with tla.vector():
            for i in tla.range(count):
                out[i] = i

    out = np.zeros(5, np.int32)
    assert checked(idle, out, 5) == []
    (found,) = checked(idle, out, 0)
    assert found.message == "the kernel never writes 5 elements of 'out' (elements 0 to 4)"
    assert abs(lines(found)[0] - line(idle)) <= 1


def test_a_kernel_without_any_write_leaves_what_it_does_not_read_unwritten(each_chip):
    @tla.kernel(auto_sync="v0")
    def forgetful(out, x, unused, writes: tla.Constexpr):
        with tla.vector():
            loaded = staged(x)
            if tla.const_expr(writes):
                tla.copy(out, loaded)

    out, x, unused = np.ones((3, 64), np.float32)
    (found,) = checked(forgetful, out, x, None, False)
    assert found.message == "the kernel never writes 64 elements of 'out' (elements 0 to 63)"
    assert checked(forgetful, out, x, unused, True) == []


def test_gaps_between_rows_are_no_part_of_an_output(each_chip):
    @tla.kernel(auto_sync="v0")
    def place(out, x):
        with tla.vector():
            tla.copy(tile(out, (0, 0), x.origin_shape), staged(x))

    memory = np.full((8, 40), NAN, np.float32)
    out = tla.from_dlpack(memory[:, 8:24], layout_tag=tla.arch.RowMajor, origin_shape=(8, 16))
    (found,) = checked(place, out, np.ones((8, 8), np.float32))
    assert found.message.endswith("64 elements of 'out' (rows 0 to 7; columns 8 to 15)")
    assert checked(place, out, np.ones((8, 16), np.float32)) == []


def test_comments_silence_both_kinds_and_strict_makes_errors():
    @tla.kernel
    def meant(out, x):
        with tla.vector():
            out[0] = 1.0 / x  # tlasim: ignore[non_finite, unwritten]

    assert checked(meant, np.zeros(2, np.float32), 0.0) == []
    out, x, y = ones()
    with tlasim.options(strict=True), pytest.raises(tla.TlaExecutionError, match="rows 4 to 7"):
        checked(by_rows, lambda a, b: a, out, x, y)


def test_the_check_changes_neither_cycles_nor_bits(each_chip):
    out, x, y = ones()
    x[:] = np.random.default_rng(0).standard_normal(x.shape)
    compiled = tla.compile(by_rows, lambda a, b: tla.log(a), tensor(out), tensor(x), tensor(y))
    runs = []
    for check_values in (False, True):
        out[:] = 0
        with tlasim.options(check_values=check_values):
            result = compiled(tensor(out), tensor(x), tensor(y), block_num=2)
        runs.append((result.cycles, out.tobytes()))
        assert len(result.findings) == check_values
    assert runs[0] == runs[1]
    assert f"{(x < 0).sum()} elements" in result.findings[0].message


def test_it_needs_values():
    out, x, y = ones(rows=4)
    with tlasim.options(timing_only=True), pytest.raises(TlaOptionError, match="timing_only"):
        checked(by_rows, lambda a, b: a, out, x, y)


def test_the_commands_take_the_flag():
    script = Path("bad.py")
    script.write_text(
        "import numpy as np, tlasim.tla as tla\n"
        "@tla.kernel\n"
        "def invert(out, x):\n"
        "    with tla.vector():\n"
        "        out[0] = 1.0 / x\n"
        "out = tla.from_dlpack(np.zeros(2, np.float32), layout_tag=tla.arch.RowMajor)\n"
        "tla.compile(invert, out, 0.0)(out, 0.0, block_num=1)\n"
    )
    tla_run = os.path.join(sysconfig.get_path("scripts"), "tla-run")
    flags = [tla_run, "--check-values", "--capture", "kept"]
    done = subprocess.run([*flags, script], capture_output=True, text=True)
    assert done.returncode == 0 and "bad.py:5: warning: inf from 1 / 0" in done.stderr
    refused = subprocess.run([*flags, "--timing-only", script], capture_output=True, text=True)
    assert refused.returncode == 2 and "--timing-only" in refused.stderr

    replay = ["kept/0-invert/kernel.bin", "--case", "kept/0-invert/case.h5", "--check-values"]
    done = tla_sim_support.run(*replay, "--json", "--strict")
    kinds = [finding["kind"] for finding in json.loads(done.stdout)["findings"]]
    assert (done.returncode, kinds) == (1, ["unwritten", "non_finite"])
    assert "--timing-only" in tla_sim_support.refusal(*replay, "--timing-only")
