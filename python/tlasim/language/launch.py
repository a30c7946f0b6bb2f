"""The launch frame: a grid of blocks, and the threads of each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .._native import MAX_BLOCKS, MAX_SIMT_THREADS
from ..staging.trace import Trace, current_trace, emit_with, refuse
from . import control, grid
from .control import Block, Range, Region, xyz
from .handle import expect, refuse_argument
from .layouts import Index
from .operands import index, known_int, maximum, minimum, static_int
from .scalars import Int32, Int64, Numeric, as_numeric

if TYPE_CHECKING:
    from .._native.compiler import Attribute, Operand

_DEFAULT_THREADS = 128
_TOO_MANY_ROUNDS = 1 << 31


def _extents(call: str, name: str, value: object) -> tuple[int, ...]:
    items = value if isinstance(value, tuple | list) else [value]
    extents = tuple(static_int(call, name, item) for item in items)
    if not 1 <= len(extents) <= 3 or min(extents) < 1:
        refuse(f"{call}: `{name}` must be one to three positive extents, not {value!r}")
    return extents


def _as_int32(value: Index) -> Any:
    known = known_int(value)
    return Int32(value) if known is None else known


def _unravel(number: Any, extents: Sequence[Any]) -> list[Any]:
    """The position of an element in a box whose first axis runs fastest."""
    position = []
    for extent in extents[:-1]:
        position.append(number % extent)
        number = number // extent
    return [*position, number]


def _product(extents: Sequence[Any]) -> Any:
    """Of Int32 extents that are not negative. It stops at 2**31, so that it cannot wrap."""
    if len(extents) == 1 or all(known_int(extent) is not None for extent in extents):
        return math.prod(extents[1:], start=extents[0])
    product = Int64(extents[0])
    for extent in extents[1:]:
        product = minimum(product * Int64(extent), Int64(_TOO_MANY_ROUNDS))
    return product


class Kernel(Block):
    """The launch frame: `with tla.Kernel(gx, gy) as (bx, by):` at the top level of a kernel.

    The one to three extents give the launch its block count. They may depend on scalar arguments
    and on the shapes of tensors. `threads`, up to three extents and by default 128, sizes the SIMT
    functions inside. `prelude` goes before the generated Ascend C. The blocks of a cluster of
    `cluster_dims` are resident at the same time, or the launch is refused.
    """

    def __init__(
        self,
        *blocks: Index,
        threads: int | Sequence[int] | None = None,
        prelude: str | None = None,
        cluster_dims: int | Sequence[int] | None = None,
    ) -> None:
        super().__init__(type(self).__name__)
        call = "tla." + self._name
        if not 1 <= len(blocks) <= 3:
            refuse(f"{call}: expects one to three extents, not {len(blocks)}")
        for extent in blocks:
            known = index(call, "blocks", extent)
            if isinstance(known, int) and not 1 <= known <= MAX_BLOCKS:
                refuse_argument(call, "blocks", f"from 1 to {MAX_BLOCKS}", known)
        self._blocks = blocks
        self._threads = _extents(call, "threads", _DEFAULT_THREADS if threads is None else threads)
        if math.prod(self._threads) > MAX_SIMT_THREADS:
            refuse(f"{call}: `threads` must be at most {MAX_SIMT_THREADS} in all, not {threads!r}")
        self._attributes: dict[str, Attribute] = {}
        if prelude is not None:
            self._attributes["prelude"] = expect(call, "prelude", prelude, str, "text")
        self._cluster: tuple[int, ...] = (1, 1, 1)
        if cluster_dims is not None:
            self._cluster = xyz(_extents(call, "cluster_dims", cluster_dims))
            self._attributes["cluster_dims"] = self._cluster

    def __enter__(self) -> Any:
        extents = xyz(self._blocks)
        emit_with("launch", [Int64(extent)._value for extent in extents], self._attributes)
        self._begin()
        self._trace.frame_threads = self._threads
        position = self._position([_as_int32(extent) for extent in self._blocks])
        return position[0] if len(position) == 1 else tuple(position)

    def __exit__(self, error_type: object, *_: object) -> None:
        self._end(error_type)
        self._trace.frame_threads = None

    def _position(self, extents: Sequence[Any]) -> list[Any]:
        """The blocks of a cluster have consecutive numbers."""
        number, size = grid.block_idx(), math.prod(self._cluster)
        if size == 1:
            return _unravel(number, extents)
        cluster = self._cluster[: len(extents)]
        outer = _unravel(
            number // size, [maximum(e // c, 1) for e, c in zip(extents, cluster, strict=True)]
        )
        inner = _unravel(number % size, cluster)
        return [o * c + i for o, c, i in zip(outer, cluster, inner, strict=True)]


class ClusterKernel(Kernel):
    """The same as `Kernel`, but `cluster_dims` is required."""

    def __init__(
        self,
        *blocks: Index,
        cluster_dims: int | Sequence[int] | None = None,
        threads: int | Sequence[int] | None = None,
        prelude: str | None = None,
    ) -> None:
        super().__init__(*blocks, threads=threads, prelude=prelude, cluster_dims=cluster_dims)
        if cluster_dims is None:
            refuse("tla.ClusterKernel: `cluster_dims` is required")


def _open_simt(trace: Trace, call: str) -> list[Region]:
    """Opens the regions that are missing around a SIMT function, and gives them."""
    if trace.threads is not None:
        return []
    names = [block._name for block in trace.blocks]
    if trace.frame_threads is None or "cube" in names or "vec_func" in names:
        refuse(
            f'{call}: must stand inside tla.vec.func(mode="simt"), or inside tla.Kernel and '
            "outside tla.cube() and SIMD functions"
        )
    regions = [] if "vector" in names else [Region("vector")]
    regions.append(Region("vec_func", threads=trace.frame_threads))
    for region in regions:
        region.__enter__()
    return regions


def _bindings(call: str) -> tuple[tuple[Int32, ...], int]:
    """The thread's `(x, y, z)`, and how many of them its block names."""
    trace = current_trace(call)
    around = list(trace.blocks)
    if regions := _open_simt(trace, call):
        if around[-1]._control_depth != trace.control_depth:
            refuse(
                f"{call}: under a run-time branch or loop, it must stand inside "
                'tla.vec.func(mode="simt") or tla.Parallel'
            )
        around[-1]._implied += regions
    return grid.thread_idx(), len(trace.threads or ())


def get_thread_binding(dim: int = 0) -> Int32:
    """This thread's position along one axis.

    Outside a SIMT function, it makes the rest of the `with` block around it one.
    """
    call = "tla.get_thread_binding"
    axis = static_int(call, "dim", dim)
    if not 0 <= axis <= 2:
        refuse_argument(call, "dim", "0, 1 or 2", dim)
    return _bindings(call)[0][axis]


def get_thread_bindings() -> tuple[Int32, ...]:
    """As `get_thread_binding`, for each extent that `threads` has."""
    position, rank = _bindings("tla.get_thread_bindings")
    return position[:rank]


class Parallel(Range):
    """A loop whose rounds the threads share: `for i, j in tla.Parallel(m, n):`.

    Neighbouring threads take neighbouring values of the last index. Outside a SIMT function the
    loop is one of its own. Inside one, it ends without waiting for the other threads.
    """

    def __init__(self, *extents: Index) -> None:
        self._trace = current_trace("tla.Parallel")
        if not extents:
            refuse("tla.Parallel: expects at least one extent")
        for extent in extents:
            index("tla.Parallel", "extents", extent)
        known = [known_int(extent) for extent in extents]
        if math.prod(max(number or 1, 1) for number in known) >= _TOO_MANY_ROUNDS:
            refuse("tla.Parallel: its rounds must be fewer than 2**31")
        self._extents = [maximum(_as_int32(extent), 0) for extent in extents]

    def _enter(self) -> tuple[Operand, Operand, Operand]:
        call = "tla.Parallel"
        if self._trace.in_parallel:
            refuse(f"{call}: cannot stand in another; give one loop all the extents")
        self._regions = _open_simt(self._trace, call)
        self._trace.in_parallel = True
        (x, y, z), (width, height, depth) = grid.thread_idx(), xyz(self._trace.threads or ())
        first = (z * height + y) * width + x
        return control.range(first, _product(self._extents), width * height * depth)._enter()

    def _target(self, index: Any) -> Any:
        # An extent of zero leaves no round, but must not be a constant divisor.
        position = _unravel(index, [maximum(e, 1) for e in reversed(self._extents)])
        return position[0] if len(position) == 1 else tuple(reversed(position))

    def _leave(self) -> None:
        self._trace.in_parallel = False
        for region in reversed(self._regions):
            region.__exit__(None)

    def __iter__(self) -> Iterator[Any]:
        refuse("tla.Parallel works only at the head of a `for` statement")


def ceildiv(a: Index, b: Index) -> Any:
    """`a / b` rounded up, of integers. It also works on the host."""
    call = "tla.ceildiv"
    dividend, divisor = index(call, "a", a), index(call, "b", b)
    if isinstance(divisor, int) and divisor == 0:
        refuse(f"{call}: `b` cannot be zero")
    if isinstance(dividend, int) and isinstance(divisor, int):
        return -(-dividend // divisor)
    kind = type(next(v for v in (a, b) if isinstance(v, Numeric) and known_int(v) is None))
    x, y = (kind(v) if known_int(v) is not None else as_numeric(v) for v in (a, b))
    # Division truncates, so only a positive quotient with a remainder goes up.
    zero, rest = kind(0), x % y
    is_positive = isinstance(divisor, int) and divisor > 0
    goes_up = rest > zero if is_positive else (rest != zero) & ((rest > zero) == (y > zero))
    return x // y + kind(goes_up)
