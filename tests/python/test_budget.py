"""Loops that never end, or not within the budget; and long ones that must not be taken for them."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tla_sim_support
from kernel_helpers import launch, marked_line, outputs, tensor
from test_hand_written import line_of, vector_kernel
from tla_sim_support import ENDLESS, TLA_SIM, build, refusal, report, run

import tlasim
import tlasim.tla as tla
from tlasim import _native

pytestmark = pytest.mark.filterwarnings(
    "ignore::tlasim.errors.DSLOptimizationWarning", "ignore::tlasim.errors.TlaPortabilityWarning"
)


def zeros():
    return np.zeros(64, np.int32)


def buffer_like(out):
    memory = tla.allocate((64,), tla.Int32, tla.AddressSpace.ub, 256)
    return tla.make_tensor_like(memory, out, tla.arch.RowMajor)


@tla.kernel
def forgets_to_count(out: tla.Tensor, n: tla.Int32):
    i, total = n - n, n - n
    while i < n:  # here
        for j in tla.range(n):
            total += j
    out[0] = total


@tla.kernel
def steps_over_its_bound(out: tla.Tensor, n: tla.Int32):
    i = n - n
    while i != n:  # here
        i += 2
    out[0] = i


@tla.kernel
def counts_the_wrong_way(out: tla.Tensor, n: tla.Int32):
    i = n - n
    while i < n:  # here
        i -= 1
    out[0] = i


@tla.kernel
def keeps_copying(out: tla.Tensor, n: tla.Int32):
    tile = buffer_like(out)
    with tla.vector():
        while n > 0:  # here
            tla.copy(tile, out)
            tla.pipe_barrier(tla.pipes.ALL)


@tla.kernel
def polls(out: tla.Tensor, n: tla.Int32):
    tries = n - n
    while out[0] == 0:  # here
        tries += 1
    out[32] = tries


@tla.kernel
def polls_by_copying(out: tla.Tensor, n: tla.Int32):
    tile = buffer_like(out)
    with tla.vector():
        seen = n - n
        while seen == 0:  # here
            tla.copy(tile, out)
            tla.pipe_barrier(tla.pipes.ALL)
            seen = tile[0]


@tla.kernel
def spins_in_simd(out: tla.Tensor, n: tla.Int32):
    tile = buffer_like(out)
    with tla.vector(), tla.vec.func(mode="simd"):
        while n > 0:  # here
            tile.store(tile.load() + tile.load())


@tla.kernel
def spins_in_simt(out: tla.Tensor, n: tla.Int32):
    with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=64):
        while n > 0:  # here
            tla.arch.sync_threads()


@tla.kernel
def polls_in_simt(out: tla.Tensor, n: tla.Int32):
    with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=32):
        while out[0] == 0:  # here
            tla.arch.sync_threads()


@tla.kernel
def nests_too_much_work(out: tla.Tensor, n: tla.Int32):
    for i in tla.range(n * 10_000):  # here
        for j in tla.range(n * 10_000):
            out[0] = i + j


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        (forgets_to_count, "endless"),
        (steps_over_its_bound, "endless"),
        (counts_the_wrong_way, "budget"),
        (keeps_copying, "endless"),
        (polls, "endless"),
        (polls_by_copying, "endless"),
        (spins_in_simd, "endless"),
        (spins_in_simt, "endless"),
        (polls_in_simt, "endless"),
        (nests_too_much_work, "budget"),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_hopeless_loop_is_refused_at_its_line_long_before_the_budget_is_spent(kernel, kind):
    with pytest.raises(tla.TlaExecutionError) as caught:
        launch(kernel, zeros(), 7, block_num=3)
    (finding,) = [f for f in caught.value.findings if f.kind in ("endless", "budget")]
    assert (finding.kind, finding.locations[0].line) == (kind, marked_line(kernel)[0])
    assert "used up" not in finding.message
    caught.value.save_trace("trace.h5")
    assert Path("trace.h5").stat().st_size < 20e6


@tla.kernel
def sums(out: tla.Tensor, n: tla.Int32):
    i, total = n - n, n - n
    while i != n:  # here
        total ^= i
        i += 1
    out[0] = total


def test_the_budget_can_be_raised(monkeypatch):
    expected = [np.bitwise_xor.reduce(np.arange(50_003))]
    monkeypatch.setenv("TLASIM_BUDGET", "100000")
    with pytest.raises(tla.TlaExecutionError, match=r"budget of 100000\b(.|\n)*--budget N"):
        outputs(sums, 1, 50_003)
    with tlasim.options(budget=1e6):
        assert outputs(sums, 1, 50_003) == expected


@pytest.mark.parametrize("budget", [0, -1, True, 0.5, "many", 2**63, float("inf")])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(tlasim.errors.TlaOptionError, match="`budget` must be"):
        tlasim.options(budget=budget)


def main(body, functions=""):
    head = ".kernel k\n.argument x type=i32 origin=[64]\n.function main kind=vector\n"
    return f"{head}arg r0, x, value\n{body}\n{functions}\n"


def kinds(source, x=None, **options):
    arguments = [tla_sim_support.tensor(zeros() if x is None else x)]
    done = _native.launch(_native.Kernel.assemble(source), arguments, **options)
    return [finding["kind"] for finding in done.findings]


def test_the_budget_counts_each_instruction_of_all_blocks_and_functions():
    source = main(
        "for r1, 0, 10, 1\ncall_simd f\nend", ".function f kind=simd\nmov r0, 1\nmov r0, 2"
    )
    # `arg`, `for`, and ten times the call, its two moves and `end`. A call is paid when it starts,
    # which the scalar unit has run ahead of; so the last calls may overdraw.
    assert kinds(source, block_num=200, budget=200 * 42) == []
    assert kinds(source, block_num=200, budget=200 * 35) == ["budget"]
    source = main("for r1, 0, 10, 1\nend")
    assert kinds(source, block_num=5, budget=5 * 12) == []
    assert kinds(source, block_num=5, budget=5 * 12 - 1) == ["budget"]


COMPARISONS = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}


@pytest.mark.parametrize("dtype", ["int16", "uint16"])
@pytest.mark.parametrize("test", [*COMPARISONS, "ne"])
def test_a_counter_is_refused_exactly_if_it_cannot_end_within_the_budget(test, dtype):
    holds, name = COMPARISONS.get(test, np.not_equal), dtype[0] + "16"
    for start, bound, step in itertools.product((5, 30_000), (6, 29_999), (1, -1, 2, -6, 3, 0)):
        values = (start + step * np.arange(1 << 16)).astype(dtype)
        ends = np.flatnonzero(~holds(values, np.array(bound, dtype)))
        source = main(
            f"mov r1, {start}\nloop\ncmp r2, {name}, {test}, r1, {bound}\nwhile r2\n"
            f"add r1, {name}, r1, {step}\nend"
        )
        if len(ends) == 0:
            assert kinds(source) == ["endless"], source
        else:
            needed = 3 + 4 * int(ends[0]) + 2
            assert kinds(source, budget=needed) == [], source
            assert kinds(source, budget=needed - 1) == ["budget"], source


# With this budget, loops may wait for 4096 rounds while nothing else happens.
IMPATIENT = {"budget": 10**8, "check": False}
POLL = "loop\nload r1, i32, gm, r0\ncmp r2, i32, eq, r1, 0\nwhile r2\n{}\nend"


@pytest.mark.parametrize(
    "work", ["for r4, 0, 2000000, 1\nend", "for r4, 0, 1000000, 1\npipe_barrier V\nend"]
)
def test_a_poll_waits_for_as_long_as_another_core_works(work):
    source = f"block_idx r3\nif r3\n{work}\nstore i32, gm, r0, 1\nelse\n{POLL.format('')}\nend"
    assert kinds(main(source), block_num=2, **IMPATIENT) == []
    assert kinds(main(source.replace("r0, 1", "r0, 0")), block_num=2, **IMPATIENT) == ["endless"]


@pytest.mark.parametrize("store", ["store i32, gm, r0, r4", "if r4\nstore i32, gm, r0, 1\nend"])
def test_a_loop_may_end_itself_through_memory(store):
    x = zeros()
    source = main(POLL.format(f"add r3, i32, r3, 1\ncmp r4, i32, eq, r3, 30000\n{store}"))
    assert kinds(source, x, **IMPATIENT) == []
    assert x[0] == 1


def test_only_a_loop_without_a_foreseeable_end_pays_more_for_what_it_dispatches():
    def counting(update):
        body = f"loop\ncmp r2, i32, lt, r1, 50000\nwhile r2\n{update}\npipe_barrier V\nend"
        return main(f"{body}\nfor r3, 0, 50000, 1\npipe_barrier V\nend")

    plain, obscure = "add r1, i32, r1, 1", "add r1, i32, r1, 1\nabs r1, i32, r1"
    surcharge = 500 * (50_000 - 16_384)
    assert kinds(counting(plain), budget=500_000) == []
    assert kinds(counting(obscure), budget=surcharge) == ["budget"]
    assert kinds(counting(obscure), budget=surcharge + 500_000) == []


def test_a_poll_inside_a_simd_function_is_endless():
    source = main("call_simd f, r0", f".function f kind=simd parameters=1\n{POLL.format('')}")
    assert kinds(source, **IMPATIENT) == ["endless"]


def test_a_loop_cannot_print_without_end():
    source = main('for r1, 0, 100000000, 1\nprint "again"\nend')
    assert kinds(source) == ["operand"]


def test_each_command_takes_a_budget():
    build(ENDLESS)
    line = ENDLESS.splitlines().index("  loop") + 1
    done = run("kernel.bin", "--budget", 100_000)
    assert done.returncode == 1
    assert f"kernel.s:{line}: error: the launch has used up its budget of 100000" in done.stderr
    assert "at least 1" in refusal("kernel.bin", "--budget", 0)

    build(main("for r1, 0, 100, 1\nend\nstore i32, gm, r0, 1"))
    report("kernel.bin", "--out", "out.h5")
    Path("script.py").write_text(
        "import tlasim.settings, sys\nsys.exit(tlasim.settings.option('budget') < 100)"
    )
    tools = Path(TLA_SIM).parent
    for command, rest in [
        ("tla-diff", ["kernel.bin", "--against", "out.h5"]),
        ("tla-run", ["script.py"]),
    ]:
        for budget, status in (("50", 1), ("500", 0)):
            line = [tools / command, "--budget", budget, *rest]
            assert subprocess.run(line, capture_output=True).returncode == status


@pytest.mark.parametrize(
    ("body", "budget"),
    [
        ("for (volatile int i = 0;; i = 1) {} // here", 1000),
        ("while (*(volatile __gm__ int *)data<int>(args, 0) == 0) {} // here", 10**6),
        ("for (;;) pipe_barrier(PIPE_V); // here", 10**6),
    ],
)
def test_endless_cpp_is_refused_at_its_line(body, budget):
    kernel, path = vector_kernel(body)
    with tlasim.options(budget=budget), pytest.raises(tla.TlaExecutionError) as caught:
        launch(kernel, zeros(), 0, zeros())
    (finding,) = caught.value.findings
    assert finding.kind in ("budget", "endless")
    assert (finding.locations[0].file, finding.locations[0].line) == (str(path), line_of(path))


@tla.kernel
def unrolls_for_ever(out: tla.Tensor):
    for _ in itertools.count():  # here
        for _ in (1, 2):
            pass


@tla.kernel
def unrolls_too_much(out: tla.Tensor):
    for i in tla.range_constexpr(10**12):  # here
        for j in (1, 2):
            out[j] = i


def swallows_errors():
    while sys.maxsize:  # here
        try:
            sum(range(100))
        except Exception:
            continue


@tla.kernel
def calls_plain_python(out: tla.Tensor):
    for _ in (1, 2):
        swallows_errors()


@pytest.mark.parametrize(
    ("kernel", "culprit"),
    [(unrolls_for_ever, None), (unrolls_too_much, None), (calls_plain_python, swallows_errors)],
)
def test_endless_python_is_refused_at_its_line(kernel, culprit, monkeypatch):
    monkeypatch.setattr("tlasim.staging.endless.MAX_UNROLLED_OPERATIONS", 1000)
    with tlasim.options(budget=1), pytest.raises(tla.TlaCoreAPIError) as caught:
        tla.compile(kernel, tensor(zeros()))
    assert str(caught.value).startswith(f"{__file__}:{marked_line(culprit or kernel)[0]}: error: ")
    assert "has not ended" in str(caught.value)


TRACED_AFTER_SPINNING = """
import sys, tlasim, tlasim.errors, tlasim.tla as tla

def spin():
    while sys.maxsize:
        pass

@tla.kernel
def kernel():
    spin()

try:
    with tlasim.options(budget=1):
        tla.compile(kernel)
except tlasim.errors.TlaError:
    sys.settrace(lambda frame, *_: print(frame.f_code.co_name))
    (lambda: None)()
    sys.settrace(None)
"""


def test_a_debugger_still_works_after_spinning_python_was_stopped():
    Path("script.py").write_text(TRACED_AFTER_SPINNING)
    output = subprocess.check_output([sys.executable, "script.py"], text=True, timeout=60)
    assert output == "<lambda>\n"
