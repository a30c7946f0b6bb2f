"""Random kernels with many short-lived buffers on all pipes, as a test of the planners.

A plan is a tree of loops, branches and the stages of small jobs. The stages of neighbouring jobs
are shuffled together, so that lifetimes overlap in many ways. One kernel stages any plan, and
`expected` runs it in NumPy. For a range of seeds: `python random_buffers.py FIRST STOP [OPTIONS]`.
"""

import random
import re
import sys
import warnings
from dataclasses import dataclass

import numpy as np

import tlasim
import tlasim.tla as tla
from tlasim.errors import TlaError

LANES, WIDTH, ROUNDS, SIDE = 64, 1024, 3, 48
TURNS = ROUNDS * ROUNDS  # of a job in two loops
UB = tla.AddressSpace.ub
# With the number of stages. Those of the second kind keep data from round to round.
JOBS = {"through": 2, "chain": 3, "in_place": 3, "made": 2, "scalar": 3}
LOOP_JOBS = {"running": 3, "rows": 2, "stale_tail": 2}


@dataclass(frozen=True)
class Job:
    number: int
    kind: str
    size: int
    # Whether the compiler can see how much the job loads.
    is_static: bool


@dataclass(frozen=True)
class Stage:
    job: Job
    index: int


@dataclass(frozen=True)
class Control:
    """A loop of `count` rounds, or without a count a branch on the parity of the turn."""

    count: int | None
    body: tuple
    otherwise: tuple = ()


@dataclass(frozen=True)
class Plan:
    auto_sync: bool
    jobs: tuple
    vector: tuple
    cube: tuple


def generate(seed):
    rng = random.Random(seed)
    auto_sync, jobs = seed % 2 == 0, []

    def block(kinds, depth, loops, in_loop=False):
        threads = []
        for _ in range(rng.randint(2, 4)):
            # Each job of a kernel without auto_sync takes one of a pipe pair's eight flags.
            if len(jobs) >= (20 if auto_sync else 8) - 2 * (kinds is JOBS):
                break
            if depth < 3 and rng.random() < 0.3:
                if loops < 2 and rng.random() < 0.7:
                    count = rng.choice([0, 1, 2, 3, 3, 3])
                    threads.append([Control(count, block(kinds, depth + 1, loops + 1, True))])
                else:
                    branches = (block(kinds, depth + 1, loops) for _ in range(2))
                    threads.append([Control(None, *branches)])
                continue
            choices = kinds | (LOOP_JOBS if in_loop and kinds is JOBS else {})
            kind = rng.choice(list(choices))
            size = 16 * rng.randint(1, 3) if kinds is not JOBS else LANES * rng.randint(3, 16)
            jobs.append(Job(len(jobs), kind, size, rng.random() < 0.7))
            threads.append([Stage(jobs[-1], i) for i in range(choices[kind])])
        order = []
        while threads:
            thread = threads[0] if rng.random() < 0.75 else rng.choice(threads)
            order.append(thread.pop(0))
            threads = [rest for rest in threads if rest]
        return tuple(order)

    vector = block(JOBS, 0, 0) + block(JOBS, 0, 0)
    cube = block({"matmul": 4}, 1, 0) if rng.random() < 0.5 else ()
    return Plan(auto_sync, tuple(jobs), vector, cube)


def part(tensor, row, column, rows, columns):
    return tla.get_tile(tensor, tla.make_coord(row, column), tla.make_shape(rows, columns))


def row_in_ub(size):
    layout = tla.make_layout(tla.make_shape(1, size), tla.make_stride(size, 1))
    return tla.make_tensor(tla.allocate(size, tla.Float32, UB, 32), layout)


@tla.jit
def compute(target, function, *sources):
    with tla.vec.func(mode="simd"):
        for column in tla.range(0, target.origin_shape[1], LANES):
            values = [part(source, 0, column, 1, LANES).load() for source in sources]
            part(target, 0, column, 1, LANES).store(function(*values))


class Stager:
    """The buffers of a plan's jobs, and the flags that order each job's own stages."""

    def __init__(self, plan, x, y, a, c, zero):
        self.plan, self.x, self.y, self.a, self.c, self.zero = plan, x, y, a, c, zero
        self.buffers = {job: self.allocate(job) for job in plan.jobs}

    def allocate(self, job):
        if job.kind != "matmul":
            return row_in_ub(job.size), row_in_ub(job.size)
        space = tla.AddressSpace
        operands = [
            tla.allocate(job.size**2, tla.Float16, memory, 512)
            for memory in (space.l1, space.l0a, space.l0b)
        ]
        return *operands, tla.allocate(job.size**2, tla.Float32, space.l0c, 512)

    def hand(self, job, earlier, later):
        if not self.plan.auto_sync:
            pipes = getattr(tla.pipes, earlier), getattr(tla.pipes, later)
            flag = tla.flag(f"{earlier}_{later}_{job.number}", *pipes)
            tla.set_flag(flag)
            tla.wait_flag(flag)

    @tla.jit
    def block(self, nodes, turn, index):
        for node in nodes:
            if isinstance(node, Stage):
                stage = self.multiply if node.job.kind == "matmul" else self.stream
                stage(node.job, node.index, turn, index)
            elif node.count is None:
                if (turn + self.zero) % 2 == 0:
                    self.block(node.body, turn, index)
                else:
                    self.block(node.otherwise, turn, index)
            else:
                for i in tla.range(self.zero + node.count):
                    self.block(node.body, turn * ROUNDS + i, i)
                    if not self.plan.auto_sync:
                        tla.pipe_barrier(tla.pipes.ALL)

    @tla.jit
    def stream(self, job, stage, turn, index):
        (a, b), kind, size = self.buffers[job], job.kind, job.size
        row = job.number * TURNS + turn
        if stage == 0 and kind == "made":
            compute(a, lambda: tla.full((turn + self.zero).to(tla.Float32), tla.Float32))
        elif stage == 0 and kind == "rows":
            tla.copy(part(a, 0, index * LANES, 1, LANES), part(self.x, row, 0, 1, LANES))
        elif stage == 0:
            loaded = size if job.is_static else size + self.zero
            loaded = size - index * LANES if kind == "stale_tail" else loaded
            tla.copy(a, part(self.x, row, 0, 1, loaded))
        elif stage == 1 and kind == "scalar":
            self.hand(job, "MTE2", "SCALAR")
            for column in tla.range(8):
                b[0, column] = a[0, size - 1 - column]
        elif stage == 1 and kind in ("chain", "in_place", "running"):
            self.hand(job, "MTE2", "VECTOR")
            if kind != "running":
                compute(b if kind == "chain" else a, lambda value: value * 2.0 + 1.0, a)
            elif index == 0:
                compute(b, lambda value: value, a)
            else:
                compute(b, lambda value, total: value + total, a, b)
        else:
            is_copy = kind in ("through", "rows", "stale_tail")
            self.hand(
                job, "MTE2" if is_copy else "SCALAR" if kind == "scalar" else "VECTOR", "MTE3"
            )
            stored = {"scalar": 8, "rows": (index + 1) * LANES}.get(kind, size)
            result = b if kind in ("chain", "running", "scalar") else a
            tla.copy(part(self.y, row, 0, 1, stored), result)

    def multiply(self, job, stage, turn, _):
        top = (job.number * TURNS + turn) * SIDE
        source = part(self.a, top, 0, job.size, job.size)
        if job.is_static:
            layout = tla.make_layout(tla.make_shape(job.size, job.size), tla.make_stride(SIDE, 1))
            source = tla.make_tensor(self.a.ptr + top * SIDE, layout)
        l1, l0a, l0b, l0c = (tla.make_tensor_like(p, source) for p in self.buffers[job])
        if stage == 0:
            tla.copy(l1, source)
        elif stage == 1:
            self.hand(job, "MTE2", "MTE1")
            tla.copy(l0a, l1)
            tla.copy(l0b, l1)
        elif stage == 2:
            self.hand(job, "MTE1", "CUBE")
            tla.mmad(l0c, l0a, l0b, init_c=True)
        else:
            self.hand(job, "CUBE", "FIX")
            tla.copy(part(self.c, top, 0, job.size, job.size), l0c)


def _kernel(x, y, a, c, zero, plan: tla.Constexpr[Plan], ballast: tla.Constexpr[int]):
    """`ballast` bytes of UB are live throughout."""
    stager = Stager(plan, x, y, a, c, zero)
    heavy = row_in_ub(ballast // 4 + 16)
    with tla.vector():
        if tla.arch.sub_block_idx() == 0:
            tla.copy(part(heavy, 0, 0, 1, 8), part(x, 0, 0, 1, 8))
            stager.block(plan.vector, 0, 0)
            tla.copy(part(heavy, 0, 8, 1, 8), part(x, 0, 0, 1, 8))
    if plan.cube:
        with tla.cube():
            stager.block(plan.cube, 0, 0)


KERNELS = {False: tla.kernel(_kernel), True: tla.kernel(auto_sync="v0")(_kernel)}


def arrays(plan):
    rng, rows = np.random.default_rng(0), len(plan.jobs) * TURNS
    x = rng.integers(-99, 99, (rows, WIDTH)).astype(np.float32)
    a = rng.integers(-3, 3, (rows * SIDE, SIDE)).astype(np.float16)
    return x, np.zeros_like(x), a, np.zeros(a.shape, np.float32)


def expected(plan):
    """The two outputs."""
    x, y, a, c = arrays(plan)
    kept = {job: np.zeros(job.size, np.float32) for job in plan.jobs}

    def finish(job, turn, index):
        row, size, old = job.number * TURNS + turn, job.size, kept[job]
        new = x[row, :size]
        if job.kind == "matmul":
            square = np.s_[row * SIDE : row * SIDE + size, :size]
            c[square] = a[square].astype(np.float32) @ a[square].astype(np.float32)
            return
        kept[job] = {
            "through": lambda: new,
            "chain": lambda: new * 2 + 1,
            "in_place": lambda: new * 2 + 1,
            "made": lambda: np.full(size, turn),
            "scalar": lambda: new[::-1][:8],
            "running": lambda: new + old * (index > 0),
            "rows": lambda: np.concatenate([old[: index * LANES], new[:LANES]]),
            "stale_tail": lambda: np.concatenate(
                [new[: size - index * LANES], old[size - index * LANES :]]
            ),
        }[job.kind]()
        y[row, : len(kept[job])] = kept[job]

    def block(nodes, turn, index):
        for node in nodes:
            if isinstance(node, Stage):
                if node.index == 0:
                    finish(node.job, turn, index)
            elif node.count is None:
                block(node.otherwise if turn % 2 else node.body, turn, index)
            else:
                for i in range(node.count):
                    block(node.body, turn * ROUNDS + i, i)

    block(plan.vector + plan.cube, 0, 0)
    return y, c


def allocations(compiled):
    """The fields of each allocation, by name."""
    lines = re.findall(r"^\.allocation (.*)", compiled._kernel.disassemble(), re.MULTILINE)
    fields = [dict(re.findall(r'(\w+)="?([^" ]*)', line)) for line in lines]
    defaults = {"address": 0, "first_step": 0, "last_step": 0}
    return {
        own["name"]: defaults | {k: int(v) if v.isdigit() else v for k, v in own.items()}
        for own in fields
    }


def sharing_pairs(compiled):
    used = [a for a in allocations(compiled).values() if a["first_step"] > 0]
    return sum(
        a["memory"] == b["memory"]
        and max(a["address"], b["address"]) < min(x["address"] + x["bytes"] for x in (a, b))
        for i, a in enumerate(used)
        for b in used[:i]
    )


def check(plan, options=""):
    """What is wrong under any planner, and how many pairs of buffers each one lets share.

    `packed` shares only if it must, so its UB is filled up to just above what `reuse` needs.
    """
    problems, pairs, ballast, wanted = [], {}, 0, expected(plan)
    for planner in ("linear", "reuse", "packed"):
        data = arrays(plan)
        tensors = [tla.from_dlpack(array, layout_tag=tla.arch.RowMajor) for array in data]
        try:
            compiled = tla.compile(
                KERNELS[plan.auto_sync],
                *(*tensors, 0, plan, ballast),
                options=f"--planner {planner} {options}",
                cache=False,
            )
            result = compiled(*tensors, 0)
        except TlaError as error:
            return [f"{planner}: {error}"], pairs
        problems += [f"{planner}: {finding}" for finding in result.findings]
        if any(
            got.tobytes() != want.tobytes() for got, want in zip(data[1::2], wanted, strict=True)
        ):
            problems.append(f"{planner}: the outputs differ from NumPy's")
        pairs[planner] = sharing_pairs(compiled)
        if planner == "reuse":
            planned = [a for a in allocations(compiled).values() if a["first_step"] > 0]
            ub = [a for a in planned if a["memory"] == "ub"]
            chip = tlasim._native.default_chip(compiled._kernel.arch)
            usable = chip.capacity("ub") - chip.ub_runtime_reserve - chip.ub_stack_reserve
            ballast = usable - max(a["address"] + a["bytes"] for a in ub) - 1024
    return problems, pairs


def main(first, stop, options=""):
    warnings.simplefilter("ignore", tla.TlaPortabilityWarning)
    failed, shared = 0, dict.fromkeys(("linear", "reuse", "packed"), 0)
    for seed in range(int(first), int(stop)):
        problems, pairs = check(generate(seed), options)
        failed += bool(problems)
        for planner, count in pairs.items():
            shared[planner] += count
        for problem in problems:
            print(f"seed {seed}: {problem}", flush=True)
    print(f"{failed} of {int(stop) - int(first)} kernels failed; pairs that share bytes: {shared}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
