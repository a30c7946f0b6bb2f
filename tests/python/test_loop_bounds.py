"""Loops at the limits: bounds wider than the Int32 index, and unrolling without end."""

import pytest
from kernel_helpers import marked_line, outputs

import tlasim.tla as tla

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
TOP = (1 << 31) - 1


@tla.kernel
def indices(out, start, end, step):
    count = tla.Int32(0)
    for i in tla.range(start, end, step):  # here
        out[count] = i + 0
        count += 1


@pytest.mark.parametrize(
    ("kind", "bounds"),
    [
        (tla.Int64, (5, -4, -3)),
        (tla.Int64, (TOP - 5, TOP, 2)),
        (tla.Int64, (-TOP - 1, 0, 1 << 30)),
        (tla.UInt32, (0, TOP, 1 << 30)),
        (tla.UInt64, (1, 4, 1)),
        (tla.UInt8, (200, 255, 20)),
    ],
)
def test_the_index_is_an_int32_for_bounds_of_any_type(kind, bounds):
    expected = list(range(*bounds))
    assert outputs(indices, 4, *map(kind, bounds)) == [*expected, -999, -999][:4]


@pytest.mark.parametrize(
    "bounds",
    [
        (0, tla.Int64((1 << 32) + 2), 1),
        (tla.Int64(-TOP - 2), 0, 1 << 30),
        (0, 2, tla.Int64((1 << 32) + 1)),
        (0, tla.UInt32(TOP + 1), 1 << 30),
        (0, tla.UInt64((1 << 64) - 1), 1),
    ],
)
def test_a_bound_beyond_the_index_is_a_fault_at_the_loop(bounds):
    with pytest.raises(tla.TlaExecutionError, match="does not fit its Int32 index") as caught:
        outputs(indices, 4, *bounds)
    assert caught.value.findings[0].locations[0].line == marked_line(indices.fn)[0]


def test_a_known_bound_beyond_the_index_is_refused():
    @tla.kernel
    def kernel(out):
        for i in tla.range(1 << 31):
            out[0] = i

    with pytest.raises(tla.TlaCoreAPIError, match="`end` must be in the range of"):
        outputs(kernel, 1)


@tla.kernel
def unrolled(out, rounds: tla.Constexpr):
    done = 0
    while tla.const_expr(done != rounds):  # here
        done += 1
    out[0] = done


def test_an_unrolled_while_warns_from_64_rounds(recwarn):
    assert outputs(unrolled, 1, 63) == [63]
    assert not recwarn
    assert outputs(unrolled, 1, 64) == [64]
    (warning,) = recwarn
    assert warning.category is tla.DSLOptimizationWarning
    assert warning.lineno == marked_line(unrolled.fn)[0]


@pytest.mark.filterwarnings("ignore::tlasim.errors.DSLOptimizationWarning")
def test_an_unrolled_while_without_end_is_refused():
    with pytest.raises(tla.TlaCoreAPIError, match="has not ended"):
        outputs(unrolled, 1, -1)
