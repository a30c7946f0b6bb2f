"""Seeded random instruction streams, on which the checker and the slow one must agree exactly.

For a range of seeds, in tests/python: `python -m checker.streams FIRST STOP`.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import tla_sim_support

from . import slow

PIPES = {"cube": ["S", "MTE1", "MTE2", "M", "FIX"], "vector": ["S", "MTE2", "MTE3", "V"]}
HEADER = """.kernel stream
.argument y type=i32 origin=[8192]
"""
# r1 is the tensor; r2 and r3 are parts of it for the block and for the core.
PROLOGUE = """arg r1, y
block_idx r4
rem r4, i64, r4, 4
mul r4, i64, r4, 6144
add r2, i64, r1, r4
sub_block_idx r4
mul r4, i64, r4, 2048
add r3, i64, r2, r4
"""


class Stream:
    """Each wait follows its set in one order of all instructions, so nothing deadlocks."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.kinds = rng.choice([["vector"], ["cube"], ["cube", "vector"], ["cube", "vector"]])
        self.blocks, self.clusters = rng.choice([(1, 2), (2, 2), (2, 2), (3, 3), (4, 1)])
        self.code = {kind: [] for kind in self.kinds}
        self.functions, self.waits, self.full = [], {}, set()
        self.channels = [self.channel(number) for number in range(6)]
        synchronising = rng.choice([0.3, 0.6, 0.8])
        for _ in range(rng.randint(10, 70)):
            kind = rng.choice(self.kinds)
            (self.synchronise if rng.random() < synchronising else self.work)(kind)
        while self.waits:
            self.wait()
        self.code.get("cube", []).extend(self.fixpipe(at, 3) for at in sorted(self.full))
        loop = f"for r0, 0, {rng.choice([1, 1, 2, 3])}, 1"
        programs = [
            "\n".join([f".function {kind} kind={kind}", PROLOGUE + loop, *code, "end\n"])
            for kind, code in self.code.items()
        ]
        self.text = "".join([HEADER, *programs, *self.functions])

    def channel(self, number):
        """The sets and the waits of a cross-core flag, each with the kind of core that runs it."""
        rng, setter = self.rng, self.rng.choice(self.kinds)
        seats = self.clusters * (1 if "cube" in self.kinds else 2)
        modes = [0] if self.blocks <= seats else []
        if setter == "vector" and ("cube" in self.kinds or self.blocks % 2 == 0):
            modes.append(1)
        modes += [2, 4, 4] if len(self.kinds) == 2 else []
        if not modes:
            return [], []
        mode = rng.choice(modes)
        waiter = setter if mode < 2 else "cube" if setter == "vector" else "vector"

        def uses(name, kind):
            pipe = rng.choice(PIPES[kind])
            numbers = [number, number + 16] if (mode, kind) == (4, "cube") else [number]
            return [(kind, f"{name} {pipe}, {mode}, {n}") for n in numbers]

        return uses("cross_set", setter), uses("cross_wait", waiter)

    def emit(self, lines):
        for kind, line in lines:
            self.code[kind].append(line)

    def wait(self):
        self.emit(self.waits.pop(self.rng.choice(list(self.waits))))

    def synchronise(self, kind):
        rng, choice = self.rng, self.rng.random()
        source, target = rng.sample(PIPES[kind], 2)
        if choice < 0.15:
            return self.emit([(kind, f"pipe_barrier {'ALL' if source == 'S' else source}")])
        if choice < 0.45 and self.waits:
            return self.wait()
        if choice < 0.65:
            sets, waits = rng.choice(self.channels)
        else:
            number = rng.randrange(2)
            sets = [(kind, f"set_flag {source}, {target}, {number}")]
            waits = [(kind, f"wait_flag {target}, {source}, {number}")]
        if tuple(sets) not in self.waits:
            self.emit(sets)
            self.waits[tuple(sets)] = waits
        if rng.random() < 0.5:
            self.emit(self.waits.pop(tuple(sets)))

    def work(self, kind):
        pipe = self.rng.choice(PIPES[kind])
        lines = [getattr(self, f"on_{pipe.lower()}")(kind)]
        if self.rng.random() < 0.3:
            mutex = self.rng.randrange(2)
            lines = [f"lock {pipe}, {mutex}", *lines, f"unlock {pipe}, {mutex}"]
        self.code[kind] += lines

    def in_gm(self):
        """An instruction that leaves a global address in r5."""
        base = self.rng.choice(["r1", "r2", "r3", "r3", "r3"])
        return f"add r5, i64, {base}, {4 * self.rng.randrange(160)}\n"

    def on_chip(self, unit=32, places=24):
        return unit * self.rng.randrange(places)

    def rows(self):
        """Rows, their bytes, and two strides."""
        rng = self.rng
        strides = [32 * rng.choice([1, 2, 3, 4, 4, 6]) for _ in range(2)]
        return f"{rng.randint(1, 5)}, {4 * rng.randint(1, 20)}, {strides[0]}, {strides[1]}"

    def on_s(self, kind):
        memory = self.rng.choice(["gm", "ub", "ub"]) if kind == "vector" else "gm"
        at = "r5" if memory == "gm" else self.on_chip(4, 200)
        forms = [f"load r6, i32, {memory}, {at}", f"store i32, {memory}, {at}, 7"]
        return self.in_gm() + self.rng.choice(forms)

    def on_mte2(self, kind):
        if kind == "vector":
            return f"{self.in_gm()}copy_gm2ub {self.on_chip()}, r5, {self.rows()}, i32"
        return f"{self.in_gm()}copy_gm2l1 {self.on_chip(32, 64)}, r5, {self.rows()}"

    def on_mte3(self, kind):
        if "cube" in self.kinds and self.rng.random() < 0.4:
            return f"copy_ub2l1 {self.on_chip(32, 64)}, {self.on_chip()}, {self.rows()}"
        atomic = self.rng.choice(["none", "add"])
        return f"{self.in_gm()}copy_ub2gm r5, {self.on_chip()}, {self.rows()}, i32, {atomic}"

    def on_v(self, kind):
        rng, name = self.rng, f"f{len(self.functions)}"
        self.functions.append(f""".function {name} kind=simd
ptail p0, i32, {rng.randint(1, 20)}
for r0, 0, {rng.randint(1, 3)}, 1
mul r1, i64, r0, {32 * rng.randint(3, 12)}
add r2, i64, r1, {self.on_chip()}
vload v0, i32, norm, r2
add r2, i64, r1, {self.on_chip()}
vstore_blocks i32, r2, {32 * rng.randint(1, 3)}, v0, p0
mem_bar vec_all, vec_all
end
""")
        return f"call_simd {name}"

    def on_mte1(self, kind):
        side, target = self.rng.choice("ab"), self.on_chip(512, 3)
        return f"copy_l12l0{side} {target}, {self.on_chip(32, 64)}, f16, 1, 1, 512, 512"

    def on_m(self, kind):
        rng, at = self.rng, self.on_chip(1024, 3)
        flag = 0 if at in self.full else rng.choice([0, 2, 3, 3])
        m, n = rng.choice([(16, 16), (5, 3)] + ([] if flag else [(16, 32), (32, 80)]))
        self.full |= {at} if flag == 3 else set()
        a, b = self.on_chip(512, 3), self.on_chip(512, 3)
        return f"mmad {at}, {a}, {b}, f16, f16, {m}, 16, {n}, {rng.randrange(2)}, {flag}"

    def on_fix(self, kind):
        at = self.on_chip(1024, 3)
        flag = self.rng.choice([0, 2, 3, 3]) if at in self.full else 0
        self.full -= {at} if flag == 3 else set()
        return self.fixpipe(at, flag)

    def fixpipe(self, at, flag):
        rng = self.rng
        rest = (
            f"{at}, f32, f32, {2 * rng.randint(1, 3)}, {rng.randint(1, 16)}, 1024, 96, nd, {flag}"
        )
        if "vector" in self.kinds and rng.random() < 0.5:
            target = rng.choice(["aiv0", "aiv1", "split_m"])
            return f"copy_l0c2ub {self.on_chip()}, {rest}, target={target}"
        return f"{self.in_gm()}copy_l0c2gm r5, {rest}, atomic={rng.choice(['none', 'add'])}"


def compare(seed, folder):
    """The pairs of lines that race: by the slow checker, the checker, and that under delays."""
    stream, kernel, listed = Stream(seed), folder / "kernel.bin", folder / "accesses"
    tla_sim_support.build(stream.text, kernel)
    flags = [kernel, "--json", "--block-num", stream.blocks, "--set", f"clusters={stream.clusters}"]
    reports = [
        json.loads(tla_sim_support.run(*flags, *more).stdout)["findings"]
        for more in (["--accesses", listed], ["--jitter", seed + 1, "--timing-only"])
    ]
    steps = slow.read_list(listed)
    lines = {step.line for step in steps}
    assert not [f for f in reports[0] if f["kind"] in ("deadlock", "operand", "out_of_bounds")]
    return slow.races(steps), *(
        {
            frozenset(place["line"] for place in finding["locations"]) & lines
            for finding in findings
            if finding["kind"] == "race" and len(finding["locations"]) > 1
        }
        - {frozenset()}
        for findings in reports
    )


def main():
    seeds, pairs, clean, differing = range(*map(int, sys.argv[1:3])), 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            expected, found, delayed = compare(seed, Path(folder))
            pairs, clean = pairs + len(expected), clean + (not expected)
            if not expected == found == delayed:
                differing += 1
                print(f"seed {seed}: {expected ^ found}, and under delays {expected ^ delayed}")
    print(f"{len(seeds)} streams, {clean} without a race, {pairs} racing pairs: {differing} differ")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
