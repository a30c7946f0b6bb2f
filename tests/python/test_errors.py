"""A wrong kernel gets one message at its line, and one that 2.1 would refuse gets a warning."""

import os
import sys
import traceback
import warnings

import numpy as np
import pytest
from kernel_helpers import marked_line, tensor

import tlasim
import tlasim.tla as tla
from tlasim.host.kernel import define_kernel
from tlasim.staging.trace import Generation

REFUSED, UNPORTABLE = [], []
UB = tla.AddressSpace.ub


def case(cases, message):
    return lambda body: cases.append(pytest.param(body, message, id=body.__name__))


def compile_body(body, generation=Generation.RELEASE_2_1):
    kernel = define_kernel(body, generation, None, {})
    return tla.compile(kernel, tensor(np.zeros(64, np.int32)), 1, cache=False)


def ub_tile(like):
    return tla.make_tensor_like(tla.allocate(64, tla.Int32, UB, 32), like, tla.arch.RowMajor)


@case(REFUSED, "`break` is not allowed in the run-time `if`")
def run_time_break(out, n):
    for _ in tla.range_constexpr(3):
        if n > 0:
            break  # here


@case(REFUSED, "has no value yet when Python formats it")
def f_string_of_a_scalar(out, n):
    with tla.vector():
        tla.print(f"n={n}")  # here


@case(REFUSED, "`continue` is not allowed in the run-time loop")
def run_time_continue(out, n):
    while n > 0:
        continue  # here


@case(REFUSED, "`return` is not allowed")
def run_time_return(out, n):
    if n > 0:
        return  # here


@case(REFUSED, "a store into a Python list")
def list_store(out, n):
    items = [0]
    for i in tla.range(n):
        items[0] = i  # here


@case(REFUSED, "a store into a Python list")
def list_extension(out, n):
    items = [n]
    if n > 5:
        items += [n]  # here


@case(REFUSED, "`nonlocal` is not allowed")
def hidden_assignment(out, n):
    def bump():
        nonlocal n  # here
        n += 1

    for _ in tla.range(3):
        bump()


@case(REFUSED, "`x` is bound only inside the run-time `if`")
def bound_in_both_branches(out, n):
    if n > 0:
        x = 1
        out[1] = x
    else:
        x = 2
    out[0] = x  # here


@case(REFUSED, "`i` is the index of the run-time loop")
def escaping_index(out, n):
    for i in tla.range(n):
        out[i] = 0
    out[0] = i + 1  # here


@case(REFUSED, "`x` is bound only inside the `with` block")
def escaping_with(out, n):
    with tla.vector():
        x = 1
    out[x] = 0  # here


@case(REFUSED, "`n` is an Int32 before the loop and a Float32 at the end")
def changed_type(out, n):
    for _ in tla.range(3):  # here
        n = n.to(tla.Float32)


@case(REFUSED, "condition must be a Bool")
def integer_condition(out, n):
    if n:  # here
        out[0] = 1


@case(REFUSED, "write tla.Int64(1)")
def no_promotion(out, n):
    n.to(tla.Int64) + 1  # here


@case(REFUSED, "`/` works on floats")
def integer_true_division(out, n):
    out[0] = n / 2  # here


@case(REFUSED, "tla.range_constexpr")
def list_index(out, n):
    for i in range(2):
        out[i] = [4, 5][i]  # here


@case(REFUSED, "cannot be a key")
def membership(out, n):
    out[0] = int(n in {1, 2})  # here


@case(REFUSED, "@tla.jit")
def branch_in_a_plain_helper(out, n):
    def helper():
        if n > 0:  # here
            out[0] = 1

    helper()


@case(REFUSED, "never ends")
def endless_while(out, n):
    while True:  # here
        out[0] = n


@case(REFUSED, "tla.copy: `src` must be a tensor, not an Int32")
def argument_kind(out, n):
    with tla.vector():
        tla.copy(out, n)  # here


@case(REFUSED, "tla.copy: missing 1 required positional argument: 'src'")
def argument_count(out, n):
    tla.copy(out)  # here


@case(REFUSED, "tla.copy: ")
def rule_of_the_dialect(out, n):
    with tla.vector():
        tla.copy(out, out)  # here


@case(REFUSED, "ZeroDivisionError")
def python_exception(out, n):
    out[0] = 1 // 0  # here


@case(REFUSED, "tla.ceil_div is from a release after 2.1, and is not supported yet")
def later_name(out, n):
    tla.ceil_div(n, 2)  # here


@case(REFUSED, "did you mean `tile_view`")
def misspelt_name(out, n):
    tla.tileview(out)  # here


@pytest.mark.parametrize(("body", "message"), REFUSED)
def test_a_wrong_kernel_gets_one_message_at_its_line(body, message):
    with pytest.raises(tla.TlaCoreAPIError) as caught:
        compile_body(body)
    line, text = marked_line(body)
    first, second, *_ = str(caught.value).splitlines()
    assert first.startswith(f"{__file__}:{line}: error: ")
    assert message in first
    assert second.strip() == text
    shown = "".join(traceback.format_exception(caught.value))
    # Python 3.10 cannot hide the frame that raises.
    assert shown.count(os.path.dirname(tlasim.__file__)) == (sys.version_info < (3, 11))


def test_verbose_errors_keep_the_frames(monkeypatch):
    monkeypatch.setenv("CATLASS_DSL_VERBOSE_ERRORS", "1")
    with pytest.raises(tla.TlaCoreAPIError) as caught:
        compile_body(lambda out, n: tla.copy(out, n))
    assert os.path.dirname(tlasim.__file__) in "".join(traceback.format_exception(caught.value))


def test_an_error_in_a_helper_shows_its_caller():
    @tla.jit
    def helper(out):
        tla.set_flag(out)  # here

    def body(out, n):
        helper(out)  # here

    with pytest.raises(tla.TlaCoreAPIError) as caught:
        compile_body(body)
    assert f":{marked_line(helper)[0]}: error: tla.set_flag" in str(caught.value)
    assert f"called from {__file__}:{marked_line(body)[0]}" in str(caught.value)


def test_buffers_that_do_not_fit_are_listed_by_variable():
    def body(out, n):
        left, right = (tla.allocate(50_000, tla.Int32, UB, 32) for _ in "ab")
        with tla.vector():
            for pointer in (left, right):
                tla.copy(tla.make_tensor_like(pointer, out, tla.arch.RowMajor), out)

    with pytest.raises(tla.TlaKernelCompileError, match=r"(?s)left.*right"):
        compile_body(body)


def test_operations_need_a_kernel():
    with pytest.raises(tla.TlaIRNotExecutableError, match=r"tla\.block_idx"):
        tla.arch.block_idx()


@pytest.mark.parametrize(
    "use",
    [
        lambda: tla.arch.dcci_single,
        lambda: tla.params.CopyPadParams,
        lambda: tla.params.RoundMode.CAST_RINT,
        lambda: tla.kernel(core_ratio=1),
    ],
)
def test_later_names_are_refused_as_not_supported_yet(use):
    with pytest.raises(tlasim.errors.TlaError, match="not supported yet"):
        use()


@case(UNPORTABLE, "a change to `total`")
def promoted_at_the_top_level(out, n):
    total = 0
    for i in tla.range(n):  # here
        total += i
    out[0] = total


@case(UNPORTABLE, "LocalmemAllocator")
def older_allocator(out, n):
    tla.utils.LocalmemAllocator().allocate(64, 32, UB)  # here


@case(UNPORTABLE, "tla.arch.L1")
def older_name(out, n):
    out[0] = tla.arch.get_capacity_in_bytes(tla.arch.L1)  # here


@case(UNPORTABLE, "tla.pipe_barrier outside")
def barrier_at_the_top_level(out, n):
    tla.pipe_barrier(tla.pipes.ALL)  # here


@case(UNPORTABLE, "without its two pipes")
def flag_without_pipes(out, n):
    with tla.vector():
        done = tla.flag("done")  # here
        tla.set_flag(done)
        tla.wait_flag(done)


@case(UNPORTABLE, "the builtin `print`")
def builtin_print(out, n):
    print("compiling")  # here


@case(UNPORTABLE, "a run-time scalar in tla.full")
def run_time_full(out, n):
    tile = ub_tile(out)
    with tla.vector(), tla.vec.func():
        for _ in tla.range_constexpr(3):
            tile.store(tla.full(n, tla.Int32))  # here


class Filler:
    def fill(self, out):
        out[0] = 1


@case(UNPORTABLE, "making a `Filler`")
def object_made_in_a_region(out, n):
    with tla.vector():
        Filler().fill(out)  # here


@case(UNPORTABLE, "a method of a `Filler`")
def method_called_in_a_loop(out, n):
    filler = Filler()
    for _ in tla.range(n):
        filler.fill(out)  # here


@case(UNPORTABLE, "a second use of the name `i`")
def index_of_two_loops(out, n):
    for i in tla.range(n):  # here
        out[i] = 1
    for i in tla.range(n):
        out[i] = 2


@case(UNPORTABLE, "a second use of the name `first`")
def name_of_two_branches(out, n):
    if n > 0:  # here
        first = out[0]
        out[1] = first
    if n > 1:
        first = out[0]
        out[2] = first


@pytest.mark.parametrize(("body", "message"), UNPORTABLE)
def test_a_form_that_2_1_refuses_warns_once_at_its_line(body, message):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compile_body(body, Generation.AUGUST)
        assert not caught
        compile_body(body)
    (warning,) = caught
    assert message in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, marked_line(body)[0])


def promoted_below_the_top_level(out, n):
    with tla.vector():
        total = 0
        for i in tla.range(n):
            total += i
        out[0] = total


def method_called_in_a_region(out, n):
    filler = Filler()
    with tla.vector():
        filler.fill(out)


def index_of_loops_in_two_regions(out, n):
    with tla.cube():
        for i in tla.range(n):
            out[i] = 1
    with tla.vector():
        for i in tla.range_constexpr(2):
            out[i] = 2
        for i in tla.range(n):
            out[i] = 3


@pytest.mark.parametrize(
    "body", [promoted_below_the_top_level, method_called_in_a_region, index_of_loops_in_two_regions]
)
def test_a_portable_form_draws_no_warning(body):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compile_body(body)
    assert not caught
