"""Prefetches change times, and nothing else."""

import numpy as np
import pytest
from kernel_helpers import tensor

import prefetch
import tlasim
import tlasim.tla as tla
from tiles import part, rows_at

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")

ROWS, COLUMNS = 96, 512


def test_the_example_is_shorter_with_its_prefetch():
    with tlasim.options(timing_only=True):
        fetched, plain = (prefetch.prepare(no_prefetch=off).launch() for off in (False, True))
    assert fetched.time_us < 0.9 * plain.time_us


@tla.kernel(auto_sync="v0")
def read(x, y, fetched_column, waits, copies):
    """Prefetches one half of x's columns, and copies the left half."""
    pointer = tla.allocate((ROWS, COLUMNS), tla.Float32, tla.AddressSpace.ub, 32)
    tile = rows_at(pointer, ROWS, COLUMNS, COLUMNS)
    context = tla.prefetch.make_context()
    session = tla.prefetch.session(context)
    with tla.vector():
        event = tla.prefetch.async_prefetch(part(x, 0, 0, 0, 0), context)
        if fetched_column >= 0:
            event = tla.prefetch.async_prefetch(part(x, 0, fetched_column, ROWS, COLUMNS), context)
        assert isinstance(context, tla.PrefetchAsyncContext)
        assert isinstance(event, tla.AsyncEvent) and isinstance(session, tla.AsyncSession)
        if waits > 0 and tla.prefetch.wait(event, session):
            pass
        if copies > 0:
            tla.copy(tile, part(x, 0, 0, ROWS, COLUMNS))
            tla.copy(y, part(tile, 0, 0, 1, COLUMNS))


def test_what_each_form_takes():
    x = np.random.default_rng(0).random((ROWS, 2 * COLUMNS), np.float32)
    compiled = tla.compile(read, tensor(x), tensor(x[:1, :COLUMNS].copy()), 0, 0, 0, cache=False)

    def run(column, waits, copies):
        y = np.zeros((1, COLUMNS), np.float32)
        result = compiled(tensor(x), tensor(y), column, waits, copies)
        assert result.findings == []
        np.testing.assert_array_equal(y, x[:1, :COLUMNS] * copies)
        return result

    size = ROWS * COLUMNS * 4
    idle, posted, awaited = run(-1, 1, 0), run(0, 0, 0), run(0, 1, 0)
    # Posting is quick, and the bytes come no faster than a core's port could take them.
    assert 0 < posted.cycles - idle.cycles < size / 256 < size / 128 < awaited.cycles - idle.cycles
    assert run(0, 1, 1)._run.l2_miss_bytes == size
    # A copy cannot overtake the prefetch of its own bytes, and ignores that of others.
    assert run(0, 0, 1).cycles > awaited.cycles
    other = run(COLUMNS, 0, 1)
    assert other._run.l2_miss_bytes == 2 * size
    assert other.cycles - run(-1, 0, 1).cycles <= posted.cycles - idle.cycles + 10


def test_a_prefetch_past_its_tensor_is_out_of_bounds():
    @tla.kernel
    def kernel(x):
        with tla.vector():
            tla.prefetch.async_prefetch(rows_at(x.ptr, 2, 64, 64), tla.prefetch.make_context())

    with pytest.raises(tla.TlaExecutionError, match="bytes 0 to 511 of tensor 'x'"):
        kernel(tensor(np.zeros(64, np.float32)), cache=False)()


def on_the_cube(x, context):
    with tla.cube():
        tla.prefetch.async_prefetch(x, context)


def from_ub(x, context):
    pointer = tla.allocate(64, tla.Float32, tla.AddressSpace.ub, 32)
    with tla.vector():
        tla.prefetch.async_prefetch(rows_at(pointer, 1, 64, 64), context)


def in_another_session(x, context):
    with tla.vector():
        event = tla.prefetch.async_prefetch(x, context)
        tla.prefetch.wait(event, tla.prefetch.session(tla.prefetch.make_context()))


def swapped(x, context):
    with tla.vector():
        tla.prefetch.wait(tla.prefetch.session(context), tla.prefetch.async_prefetch(x, context))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (on_the_cube, r"must be inside tla\.vector\(\)"),
        (from_ub, "expected a vector or a matrix in gm"),
        (in_another_session, "belong to different contexts"),
        (swapped, "`event` must be a prefetch's event, not a prefetch session"),
    ],
)
def test_a_misuse_is_refused(function, message):
    @tla.kernel
    def kernel(x):
        function(x, tla.prefetch.make_context())

    with pytest.raises(tla.TlaCoreAPIError, match=message):
        tla.compile(kernel, tensor(np.zeros(64, np.float32)), cache=False)
