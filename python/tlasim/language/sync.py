"""Flags, mutexes and barriers."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from ..staging.trace import current_trace, emit, emit_with, not_in_2_1, refuse
from .control import Region
from .enums import Pipe
from .handle import Handle, expect, operand, refuse_argument
from .operands import static_int
from .params import MemType

if TYPE_CHECKING:
    from .._native.compiler import Attribute


class Flag(Handle, kind="flag", noun="a flag from tla.flag"):
    """A signal from one pipe of a core to another."""


class _BarrierFlag(Flag):
    """The older generation's flag without pipes: setting it finishes all, so no wait is needed."""

    @property
    def _value(self) -> NoReturn:  # type: ignore[override]
        refuse("a flag without pipes cannot be chosen at run time")


class CrossFlag(Handle, kind="cross_flag", noun="a flag from tla.cross_flag"):
    """A signal between cores."""


class Mutex(Handle, kind="mutex", noun="a mutex from tla.mutex"):
    """Lets the pipes of a core take turns at a buffer, in program order."""

    def lock(self, *, pipe: Pipe) -> None:
        """Makes the pipe wait until every earlier holder has unlocked."""
        emit("mutex_lock", [self._value], pipe=_pipe("Mutex.lock", "pipe", pipe))

    def unlock(self, *, pipe: Pipe) -> None:
        """Releases the mutex once the pipe has finished its earlier work."""
        emit("mutex_unlock", [self._value], pipe=_pipe("Mutex.unlock", "pipe", pipe))


def _pipe(call: str, name: str, pipe: object) -> str:
    member = expect(call, name, pipe, Pipe, "a pipe such as tla.pipes.MTE2")
    if member in (Pipe.MTE4, Pipe.MTE5, Pipe.V2):
        refuse(f"{call}: this chip has no pipe {member}")
    return member.value


def _name(call: str, parameter: str, name: object) -> str:
    if not isinstance(name, str) or not name:
        refuse_argument(call, parameter, "a name", name)
    return name


def flag(name: str, src_pipe: Pipe | None = None, dst_pipe: Pipe | None = None) -> Flag:
    """A flag that `src_pipe` sets and `dst_pipe` waits for. Flags of one name are one flag."""
    call = "tla.flag"
    if src_pipe is None and dst_pipe is None:
        not_in_2_1(f"{call} without its two pipes")
        return _BarrierFlag()
    attributes = {
        "name": _name(call, "name", name),
        "from": _pipe(call, "src_pipe", src_pipe),
        "to": _pipe(call, "dst_pipe", dst_pipe),
    }
    return Flag._of(emit_with("flag", (), attributes)[0])


def set_flag(flag_value: Flag) -> None:
    """Sets the flag once its source pipe has finished its earlier work."""
    if isinstance(flag_value, _BarrierFlag):
        pipe_barrier(Pipe.ALL)
    else:
        emit("set_flag", [operand("tla.set_flag", "flag_value", flag_value, Flag)])


def wait_flag(flag_value: Flag) -> None:
    """Holds the flag's destination pipe until the flag is set, and clears it."""
    if not isinstance(flag_value, _BarrierFlag):
        emit("wait_flag", [operand("tla.wait_flag", "flag_value", flag_value, Flag)])


def cross_flag(name: str, *, mode: int = 2) -> CrossFlag:
    """A flag between cores.

    Mode 0 joins all cores of one kind, 1 the two vector cores of a cluster, 2 a cube core and both
    of its vector cores, and 4 a cube core and the one vector core that `aiv_id` names.
    """
    call = "tla.cross_flag"
    attributes: dict[str, Attribute] = {
        "name": _name(call, "name", name),
        "mode": static_int(call, "mode", mode),
    }
    return CrossFlag._of(emit_with("cross_flag", (), attributes)[0])


def _cross_flag_use(name: str, value: object, pipe: object, aiv_id: object) -> None:
    call = "tla." + name
    operands = [operand(call, "cross_flag_value", value, CrossFlag)]
    attributes: dict[str, Attribute] = {"pipe": _pipe(call, "pipe", pipe)}
    if aiv_id is not None:
        attributes["aiv_id"] = static_int(call, "aiv_id", aiv_id)
    emit_with(name, operands, attributes)


def cross_core_set_flag(cross_flag_value: CrossFlag, pipe: Pipe, aiv_id: int | None = None) -> None:
    """Signals the other cores once this pipe has finished its earlier work."""
    _cross_flag_use("cross_core_set_flag", cross_flag_value, pipe, aiv_id)


def cross_core_wait_flag(
    cross_flag_value: CrossFlag, pipe: Pipe, aiv_id: int | None = None
) -> None:
    """Holds this pipe until the other cores have set the flag."""
    _cross_flag_use("cross_core_wait_flag", cross_flag_value, pipe, aiv_id)


def pipe_barrier(pipe: Pipe) -> None:
    """Finishes the pipe's earlier work before its later work; `pipes.ALL` does so for all."""
    emit("pipe_barrier", pipe=_pipe("tla.pipe_barrier", "pipe", pipe))
    if not current_trace().region_depth:
        not_in_2_1("tla.pipe_barrier outside tla.cube() and tla.vector()")
    elif pipe is Pipe.VECTOR:
        not_in_2_1("tla.pipe_barrier on the vector pipe")


def local_mem_bar(src: MemType, dst: MemType) -> None:
    """In a vector function, orders UB accesses of class `src` before later ones of `dst`."""
    call = "tla.local_mem_bar"
    earlier, later = expect(call, "src", src, MemType), expect(call, "dst", dst, MemType)
    emit("local_mem_bar", earlier=earlier.name.lower(), later=later.name.lower())


def mutex(resource: str, id: int = -1) -> Mutex:
    """The mutex of this name. `id` fixes its number on the chip; -1 lets the compiler choose."""
    call = "tla.mutex"
    attributes: dict[str, Attribute] = {
        "name": _name(call, "resource", resource),
        "id": static_int(call, "id", id),
    }
    return Mutex._of(emit_with("mutex", (), attributes)[0])


def mutex_guard(*mutexes: Mutex) -> Region:
    """A `with` block that holds the mutexes, on the one pipe that its body uses."""
    if not mutexes:
        refuse("tla.mutex_guard: expects at least one mutex")
    return Region("mutex_guard", [operand("tla.mutex_guard", "mutexes", m, Mutex) for m in mutexes])


def mutex_lock(mutex_value: Mutex, *, pipe: Pipe) -> None:
    """The same as `mutex_value.lock(pipe=pipe)`."""
    not_in_2_1("tla.mutex_lock; use the mutex's own `lock`")
    expect("tla.mutex_lock", "mutex_value", mutex_value, Mutex).lock(pipe=pipe)


def mutex_unlock(mutex_value: Mutex, *, pipe: Pipe) -> None:
    """The same as `mutex_value.unlock(pipe=pipe)`."""
    not_in_2_1("tla.mutex_unlock; use the mutex's own `unlock`")
    expect("tla.mutex_unlock", "mutex_value", mutex_value, Mutex).unlock(pipe=pipe)
