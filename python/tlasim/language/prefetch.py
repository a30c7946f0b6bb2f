"""Prefetches from global memory to L2, and their handles."""

from __future__ import annotations

from ..staging.trace import emit
from .handle import Handle, operand
from .scalars import Bool
from .tensor import Tensor


class PrefetchAsyncContext(Handle, kind="prefetch_context", noun="a prefetch context"):
    """What `prefetch.make_context` gives, and prefetches are started in."""


class AsyncEvent(Handle, kind="async_event", noun="a prefetch's event"):
    """The arrival of one prefetch. Branches and loops can carry it."""


class AsyncSession(Handle, kind="async_session", noun="a prefetch session"):
    """What the events of one context belong to, and are waited for in."""


def make_context() -> PrefetchAsyncContext:
    """A context for prefetches. All contexts of a core share one queue."""
    return PrefetchAsyncContext._of(emit("prefetch.make_context")[0])


def async_prefetch(src: Tensor, ctx: PrefetchAsyncContext) -> AsyncEvent:
    """Starts bringing a tile of global memory into L2, inside `vector()`. It changes no value."""
    call = "tla.prefetch.async_prefetch"
    operands = [operand(call, "src", src, Tensor), operand(call, "ctx", ctx, PrefetchAsyncContext)]
    return AsyncEvent._of(emit("prefetch.async_prefetch", operands)[0])


def session(ctx: PrefetchAsyncContext) -> AsyncSession:
    """The session of this context's events."""
    context = operand("tla.prefetch.session", "ctx", ctx, PrefetchAsyncContext)
    return AsyncSession._of(emit("prefetch.session", [context])[0])


def wait(event: AsyncEvent, session: AsyncSession) -> Bool:
    """Holds the scalar unit until the prefetch has arrived, and gives True.

    Nothing needs it: a copy of bytes that are still on their way waits for them by itself.
    """
    call = "tla.prefetch.wait"
    awaited = operand(call, "event", event, AsyncEvent)
    emit("prefetch.wait", [awaited, operand(call, "session", session, AsyncSession)])
    return Bool(True)
