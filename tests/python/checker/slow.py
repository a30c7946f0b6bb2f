"""A plain checker over `tla-sim --accesses`. It keeps every access, and every byte of each.

Sets are Python integers. An instruction has two bits: one for all of its effects, and one for those
that come early, which are a scalar instruction's reads and fixpipe's reads of L0C.
"""

import json
from collections import defaultdict, deque
from types import SimpleNamespace

PIPES = ("S", "MTE1", "MTE2", "MTE3", "M", "V", "FIX")
ALL = len(PIPES)


def read_list(path):
    with open(path) as file:
        header, *lines = file
    assert json.loads(header) == {"format": "tla-sim accesses", "version": 1}
    return [json.loads(line, object_hook=lambda d: SimpleNamespace(**d)) for line in lines]


def bytes_of(access, shift=0):
    (inner, inner_stride), (outer, outer_stride) = access.axes
    run, row, box = (1 << access.bytes) - 1, 0, 0
    for i in range(inner):
        row |= run << i * inner_stride
    for i in range(outer):
        box |= row << i * outer_stride
    return box << access.start + shift


def share_bytes(*sets):
    """Each is a first byte and the set from there on, which stays short far into a buffer."""
    (low, lower), (high, higher) = sorted(sets)
    return lower >> high - low & higher != 0


def ones(bits):
    while bits:
        top = bits.bit_length() - 1
        bits ^= 1 << top
        yield top


def unit_flag(step):
    """The value of an instruction's unit flag, and the 512-byte blocks of L0C that it covers."""
    if not step.name.startswith(("mmad", "copy_l0c")):
        return 0, set()
    offsets = [operand & (1 << 48) - 1 for operand in step.operands]
    if step.name.startswith("mmad"):
        start, m, n = offsets[0], offsets[5], offsets[7]
        stride = -(-m // 16) * 1024
    else:
        start, m, n, stride = offsets[1], *offsets[4:7]
    columns = [(start + column * stride) // 512 for column in range(-(-n // 16))]
    return offsets[9], {first + i for first in columns for i in range(-(-m // 16) * 2)}


def orders_itself(step):
    """Whether it follows the earlier work of its pipe. The 910B's vector instructions do not."""
    return step.pipe in ("S", "V") and not step.name.startswith("ub_")


class Order:
    """`before[i]` holds the effects that are over when instruction i starts."""

    def __init__(self, steps):
        self.steps, self.before = steps, []
        # Pairs of instructions: a set or a lock, and the wait that took it or the unlock.
        self.pairs = []
        self.cores = sorted({(step.cluster, step.slot) for step in steps})
        self.known, self.given, self.reads = (defaultdict(int) for _ in range(3))
        self.scalar_steps, self.unlocks = defaultdict(list), defaultdict(list)
        self.sets, self.flips, self.locks = defaultdict(deque), {}, {}
        for i, step in enumerate(steps):
            self.start(i, step)

    def start(self, i, step):
        core = step.cluster, step.slot
        pipe, early, whole = (core, step.pipe), 1 << 2 * i, 3 << 2 * i
        dispatched = (k for n, k in reversed(self.scalar_steps[core]) if n < step.sequence)
        known = self.known[pipe] | next(dispatched, 0) | self.awaited(i, step, core)
        self.before.append(known)
        self.given[pipe] |= whole
        self.reads[pipe] |= early
        self.signal(i, step, core, known | self.given[pipe])
        flag, blocks = unit_flag(step)
        for block in blocks if flag == 3 else ():
            self.flips[core, step.pipe, block] = known | (
                self.given[pipe] if step.pipe == "M" else self.reads[pipe]
            )
        if step.pipe == "M" and step.name.startswith("mmad"):
            m, n = step.operands[5], step.operands[7]
            known |= self.given[pipe] if (m // 16) * (n // 16) >= 10 else 0
        if step.pipe == "S":
            self.scalar_steps[core].append((step.sequence, known | early))
            known |= early
        self.known[pipe] = known

    def awaited(self, i, step, core):
        known = 0
        if step.name == "pipe_barrier":
            for name in PIPES if step.operands[0] == ALL else [step.pipe]:
                known |= self.known[core, name] | self.given[core, name]
        elif step.name == "lock":
            self.locks[core, step.operands[1]] = i
            for sequence, pipe, released in self.unlocks[core, step.operands[1]]:
                known |= released if sequence < step.sequence and pipe != step.pipe else 0
        elif step.name in ("wait_flag", "cross_wait"):
            for source in self.sources(step, core):
                setter, signalled = self.sets[source, core].popleft()
                self.pairs.append((setter, i))
                known |= signalled
        flag, blocks = unit_flag(step)
        for block in blocks if flag else ():
            known |= self.flips.get((core, "FIX" if step.pipe == "M" else "M", block), 0)
        return known

    def sources(self, wait, core):
        """Who must have set a flag once more for this wait to pass, and which flag."""
        if wait.name == "wait_flag":
            return [(core, "flag", wait.operands[1], wait.operands[0], wait.operands[2])]
        _, mode, number = wait.operands
        cluster, slot = core
        if mode == 0:
            setters = [other for other in self.cores if (other[1] == 0) == (slot == 0)]
        elif mode == 4 and slot == 0:
            setters, number = [(cluster, 1 + number // 16)], number % 16
        elif mode == 4:
            setters, number = [(cluster, 0)], number + 16 * (slot - 1)
        else:
            setters = [(cluster, 1), (cluster, 2)] if mode == 1 or slot == 0 else [(cluster, 0)]
        return [(setter, "cross", mode, number) for setter in setters]

    def signal(self, i, step, core, done):
        if step.name == "set_flag":
            self.sets[(core, "flag", *step.operands), core].append((i, done))
        elif step.name == "cross_set":
            for other in self.cores:
                self.sets[(core, "cross", *step.operands[1:]), other].append((i, done))
        elif step.name == "unlock":
            self.unlocks[core, step.operands[1]].append((step.sequence, step.pipe, done))
            self.pairs.append((self.locks.get((core, step.operands[1]), i), i))


def races(steps, aliases=None):
    """The pairs of lines that race. `aliases` gives a tensor's buffer, and its offset in that."""
    before = Order(steps).before
    blocks_of_core = defaultdict(set)
    for step in steps:
        blocks_of_core[step.cluster, step.slot].add(step.block)
    seats = len({min(blocks) for blocks in blocks_of_core.values()})
    # By place and kind, then by round of blocks: the accesses by their bit, and all those bits.
    history = defaultdict(lambda: defaultdict(lambda: SimpleNamespace(at={}, bits=0)))
    of_pipe, found = defaultdict(int), set()
    for i, step in enumerate(steps):
        pipe, turn = (step.cluster, step.slot, step.pipe), step.block // seats
        ordered = before[i] | 3 << 2 * i | (of_pipe[pipe] if orders_itself(step) else 0)
        of_pipe[pipe] |= 3 << 2 * i
        for access in step.accesses:
            is_global = access.memory == "gm"
            buffer, shift = (aliases or {}).get(access.owner, (access.owner, 0))
            place = buffer if is_global else (step.cluster, access.slot, access.memory)
            touched = access.start + (shift if is_global else 0), bytes_of(access, -access.start)
            for kind in {"read", "write", "add"} - ({access.kind} - {"write"}):
                for old_turn, old in history[place, kind].items():
                    if old_turn != turn and not is_global:
                        continue
                    for bit in ones(old.bits & ~ordered if old_turn == turn else old.bits):
                        if any(share_bytes(touched, other) for other in old.at[bit]):
                            found.add(frozenset((steps[bit // 2].line, step.line)))
            is_early = access.kind == "read" and (
                step.pipe == "S" or (step.pipe, access.memory) == ("FIX", "l0c")
            )
            own, bit = history[place, access.kind][turn], 2 * i + (not is_early)
            own.at.setdefault(bit, []).append(touched)
            own.bits |= 1 << bit
    return found
