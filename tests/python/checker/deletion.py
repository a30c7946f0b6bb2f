"""Takes each synchronising call, and each set with its wait, in turn out of captured launches.

A mutant must draw a new finding, or be harmless: the slow checker finds no new race, and runs under
random delays give the same bits. In tests/python: `python -m checker.deletion CAPTURE...`, where
each folder holds a kernel.bin and a case.h5.
"""

import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import h5py
import tla_sim_support

from tlasim import _native

from . import slow

IN_PIPES = {"set_flag", "wait_flag", "pipe_barrier", "lock", "unlock", "cross_set", "cross_wait"}
IN_FUNCTIONS = {"mem_bar", "sync_threads"}
DELAY_SEEDS = range(1, 5)


class Campaign:
    def __init__(self, capture, folder):
        self.case, self.folder = capture / "case.h5", folder
        kernel = _native.Kernel.from_bytes((capture / "kernel.bin").read_bytes())
        # Without its line table, each instruction has its own line of this text as its location.
        self.lines, self.call_of, self.names, call = [], {}, {}, None
        for line in kernel.disassemble().split("\n"):
            word, *rest = line.split() or [""]
            if word == ".at":
                call = rest[0]
                self.names[call] = line.partition(";")[2].strip()
                continue
            if word == ".source":
                break
            if word == ".location":
                continue
            self.lines.append(re.sub(r" location=\d+", "", line))
            if word in IN_PIPES | IN_FUNCTIONS:
                self.call_of[len(self.lines)] = call
        with h5py.File(self.case) as case:
            self.aliases = {
                int(i): (int(argument.attrs["buffer"]), int(argument.attrs["offset"]))
                for i, argument in case["arguments"].items()
                if "buffer" in argument.attrs
            }
        self.build(set())
        self.findings = self.run()
        self.steps, self.outputs = self.listed(), self.values()
        self.races = slow.races(self.steps, self.aliases)
        self.adds_floats = any(a.kind == "add" for step in self.steps for a in step.accesses)

    def build(self, calls):
        kept = (
            "" if self.call_of.get(n) in calls else line for n, line in enumerate(self.lines, 1)
        )
        tla_sim_support.build("\n".join(kept), self.folder / "kernel.bin")

    def run(self, *flags):
        done = tla_sim_support.run(
            self.folder / "kernel.bin", "--case", self.case, "--json", *flags
        )
        return {
            (f["kind"], f["severity"], frozenset(place["line"] for place in f["locations"]))
            for f in json.loads(done.stdout)["findings"]
        }

    def listed(self):
        self.run("--timing-only", "--accesses", self.folder / "accesses")
        return slow.read_list(self.folder / "accesses")

    def values(self, *flags):
        assert not self.run("--no-check", "--out", self.folder / "out.h5", *flags)
        with h5py.File(self.folder / "out.h5") as file:
            return {name: dataset[()].tobytes() for name, dataset in file.items()}

    def mutants(self):
        """Single calls; each set with a wait that takes it; and all that are so tied together."""
        ran = {step.line for step in self.steps}
        calls = {
            call
            for line, call in self.call_of.items()
            if line in ran or self.lines[line - 1].split()[0] in IN_FUNCTIONS
        }
        pairs = {
            frozenset(self.call_of[self.steps[i].line] for i in pair)
            for pair in slow.Order(self.steps).pairs
        }
        tied = defaultdict(frozenset)
        for pair in pairs:
            family = pair.union(*(tied[call] for call in pair))
            tied.update(dict.fromkeys(family, family))
        return sorted({frozenset([call]) for call in calls} | pairs | {*tied.values()}, key=sorted)

    def judge(self, calls):
        self.build(calls)
        new = self.run("--timing-only") - self.findings or self.run() - self.findings
        if new:
            return "error" if any(severity == "error" for _, severity, _ in new) else "warning"
        if slow.races(self.listed(), self.aliases) - self.races:
            return "missed"
        seeds = () if self.adds_floats else DELAY_SEEDS
        same = all(self.values("--jitter", seed) == self.outputs for seed in seeds)
        return "harmless" if same else "missed"


def campaign(capture, folder):
    """How many mutants drew an error, only a warning, were harmless, or were missed."""
    run, counts = Campaign(capture, folder), Counter()
    for calls in run.mutants():
        verdict = run.judge(calls)
        counts[verdict] += 1
        if verdict == "missed":
            print(f"{capture}: missed without", *(run.names[call] for call in calls), sep="\n  ")
    return counts


def main():
    total = Counter()
    for capture in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            counts = campaign(Path(capture), Path(folder))
        total += counts
        print(capture, counts.total(), dict(counts), flush=True)
    print("in all", total.total(), dict(total))
    return int(total["missed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
