"""Syntax and operand types that release 2.1 refuses draw one warning, and their neighbours none."""

import math
import warnings

import numpy as np
import pytest
from kernel_helpers import marked_line, tensor

import tlasim.tla as tla

UNPORTABLE, PORTABLE = [], []
KNOWN = True


def warns(message):
    return lambda body: UNPORTABLE.append(pytest.param(body, message, id=body.__name__))


def warnings_of(body):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tla.compile(tla.kernel(body), tensor(np.zeros(64, np.int32)), 1, cache=False)
    return caught


def register(dtype):
    pointer = tla.allocate(256, dtype, tla.AddressSpace.ub, 32)
    return tla.make_tensor(pointer, tla.make_layout(tla.make_shape(32), tla.make_stride(1))).load()


@warns("a plain `x[i] = ...`")
def augmented_store_in_nested_blocks(out, n):
    with tla.vector():
        for i in tla.range(n):
            out[i] += 1  # here


@warns("a plain `x[i] = ...`")
def chained_store(out, n):
    if n > 0:
        out[0] = out[1] = 1  # here


@warns("a flat tuple")
def nested_target(out, n):
    with tla.vector():
        for i, (x, y) in enumerate([(1, 2)]):  # here
            out[i] = x + y


@warns("`raise` inside")
def raise_that_never_runs(out, n):
    with tla.vector():
        if tla.const_expr(not KNOWN):
            raise ValueError  # here


@warns("`return` inside")
def return_from_a_region(out, n):
    with tla.vector():
        return  # here


@warns("`try` inside")
def try_in_a_branch(out, n):
    if n > 0:
        try:  # here
            out[0] = 1
        finally:
            out[1] = 1


@warns("`:=` inside")
def walrus_in_a_handler(out, n):
    try:
        raise KeyError
    except KeyError:
        with tla.vector():
            out[0] = (x := n) + x  # here


@warns("a generator expression in a condition")
def generator_in_a_condition(out, n):
    if any(n > bound for bound in (1, 2)):  # here
        out[0] = 1


@warns("a class defined")
def inner_class(out, n):
    class Unused:  # here
        pass


@warns("a call of `sqrt`")
def function_without_source(out, n):
    out[0] = int(math.sqrt(4))  # here


@warns("a call of `getattr`")
def other_builtin(out, n):
    with tla.vector():
        out[0] = getattr(out, "missing", 1)  # here


@warns("calls itself")
def recursion(out, n):
    @tla.jit
    def count(depth):
        return count(depth - 1) + 1 if depth else 0  # here

    out[0] = count(3)


@warns("`while` inside tla.vec.func()")
def while_in_a_vector_function(out, n):
    with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=1):
        while out[0] < n:  # here
            out[0] = n


@warns("a UInt32 in Tensor[...]")
def unsigned_index(out, n):
    out[tla.UInt32(n)] = 1  # here


@warns("a UInt16 in tla.range")
def unsigned_bound(out, n):
    for i in tla.range(tla.UInt16(n)):  # here
        out[i] = 1


@warns("below 1 in tla.make_stride")
def broadcast_stride(out, n):
    tla.make_stride(0, 1)  # here


@warns("a string as `dtype`")
def type_by_name(out, n):
    tla.recast_ptr(out.ptr, dtype=out.dtype)  # here


@warns("a string as `layoutTag`")
def tag_by_name(out, n):
    tla.make_layout(tla.make_shape(4), tla.make_stride(1), layoutTag="RowMajor")  # here


@warns("more than two axes")
def three_axes(out, n):
    layout = tla.make_layout(tla.make_shape(2, 2, 2), tla.make_stride(4, 2, 1))
    tla.make_tensor(out.ptr, layout)  # here


@warns("on the vector pipe")
def vector_barrier(out, n):
    with tla.vector():
        tla.pipe_barrier(tla.pipes.VECTOR)  # here


@warns("tla.bitwise_not with UInt32")
def unsigned_not(out, n):
    with tla.vector(), tla.vec.func():
        tla.bitwise_not(register(tla.UInt32))  # here


@warns("tla.interleave with UInt8")
def unsigned_interleave(out, n):
    with tla.vector(), tla.vec.func():
        tla.interleave(register(tla.UInt8), register(tla.UInt8))  # here


@warns("tla.abs on scalars of Int32")
def integer_abs_in_a_thread(out, n):
    with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=1):
        out[0] = tla.abs(n)  # here


@warns("a literal of another type")
def integer_literal_beside_a_float(out, n):
    with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=1):
        tla.max(tla.Float32(n), 0)  # here


@warns("not ASCII")
def micro_sign(out, n):
    with tla.vector():
        tla.print("{} \N{MICRO SIGN}s", n)  # here


@pytest.mark.parametrize(("body", "message"), UNPORTABLE)
def test_it_warns_once_at_its_line(body, message):
    (warning,) = warnings_of(body)
    assert warning.category is tla.TlaPortabilityWarning
    assert message in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, marked_line(body)[0])


@PORTABLE.append
def augmented_stores_outside_staged_blocks(out, n):
    out[0] += 1
    for i in tla.range_constexpr(2):
        if KNOWN:
            out[i] += 1


def root(x):
    return int(math.sqrt(x))


@PORTABLE.append
def calls_that_2_1_takes(out, n):
    with tla.vector():
        x, y = sorted({1: 2, 3: 4}.values())
        out[0] = root(4) + sum([x, y]) + len(str(x)) + abs(x) + isinstance(x, int)


@pytest.mark.parametrize("body", PORTABLE)
def test_it_does_not_warn(body):
    assert not warnings_of(body)
