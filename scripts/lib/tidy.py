"""Runs clang-tidy on the given C++ files, from the root of a checkout with a configured build/.

Most of clang-tidy's time goes into system headers, so sources with the same folder and flags are
joined and checked as one. A source is skipped if it has passed before with the same inputs.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TIDY = "clang-tidy-19"
COMPILER = "clang++-19"
ROOT = Path.cwd()
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tlasim" / "tidy"
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    object_file: str


def run(*command: str | Path) -> tuple[bool, str]:
    done = subprocess.run(
        command, cwd=BUILD, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    return done.returncode == 0, done.stdout


def ninja(*arguments: str) -> str:
    succeeded, output = run("ninja", f"-j{JOBS}", *arguments)
    if not succeeded:
        sys.exit(output)
    return output


def compiled_sources() -> dict[Path, Source]:
    ninja("build.ninja")
    sources = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_bytes()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        paths = [Path(entry["file"])]
        if paths[0].parent.name == "Unity":
            paths = [Path(name) for name in re.findall('#include "(.*)"', paths[0].read_text())]
        for path in map(Path.resolve, paths):
            sources[path] = Source(path, tuple(words[1:output]), words[output + 1])
    return sources


def recorded_inputs() -> dict[str, set[Path]]:
    """The files that each object read when it was last compiled."""
    resolve = cache(lambda line: (BUILD / line.strip()).resolve())
    inputs = {}
    for record in ninja("-t", "deps").split("\n\n"):
        heading, *files = record.split("\n")
        inputs[heading.partition(": #deps")[0]] = set(map(resolve, files))
    return inputs


def select(paths: list[Path]) -> list[Source]:
    """The named sources, and for each named header that none of them reads, one that does."""
    sources, inputs = compiled_sources(), recorded_inputs()
    if unbuilt := [str(path) for path in paths if path.suffix != ".h" and path not in sources]:
        sys.exit(f"no target in build/ compiles {', '.join(unbuilt)}")
    chosen = [sources[path] for path in paths if path in sources]
    for header in (path for path in paths if path.suffix == ".h"):
        readers = [s for s in sources.values() if header in inputs.get(s.object_file, ())]
        if set(readers).isdisjoint(chosen):
            chosen += readers[:1]
    return chosen


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def stamp(source: Source, inputs: set[Path], tool_version: str) -> Path:
    """The file whose presence says that this source has passed, in any checkout."""
    files = sorted({*inputs, source.path, ROOT / ".clang-tidy", Path(__file__).resolve()})
    facts = [tool_version, str(source.path), *source.flags, *(f"{f} {digest(f)}" for f in files)]
    return PASSED / hashlib.sha256("\n".join(facts).replace(str(ROOT), "").encode()).hexdigest()


def batches(sources: list[Source]) -> list[list[Source]]:
    groups = defaultdict(list)
    for source in sources:
        # Highway compiles such a file by including it again for each instruction set.
        is_solitary = b"HWY_TARGET_INCLUDE" in source.path.read_bytes()
        groups[source.path if is_solitary else source.path.parent, source.flags].append(source)
    return sorted(groups.values(), key=len, reverse=True)


def tidy(path: Path, flags: tuple[str, ...]) -> tuple[bool, str]:
    # The compiler's own warnings are the build's business.
    return run(TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", path, "--", *flags, "-w")


def suspects(batch: list[Source]) -> tuple[list[Source], bool]:
    """Checks a batch as one file. Returns the sources to blame, and whether the file compiled."""
    texts = [source.path.read_bytes() + b"\n" for source in batch]
    owners = [s for s, text in zip(batch, texts, strict=True) for _ in range(text.count(b"\n"))]
    flags = (*batch[0].flags, f"-iquote{batch[0].path.parent}")
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder, "joined.cpp")
        joined.write_bytes(b"".join(texts))
        compiles, output = run(COMPILER, *flags, "-w", "-fsyntax-only", "-ferror-limit=0", joined)
        if compiles:
            passed, output = tidy(joined, flags)
            if passed:
                return [], True
    places = re.findall(r"^(.*?):(\d+):\d+: (?:fatal )?error: ", output, re.MULTILINE)
    if not places or any(file != str(joined) for file, _ in places):
        return batch, compiles
    blamed = {owners[int(line) - 1] for _, line in places}
    return [source for source in batch if source in blamed], compiles


def check(batch: list[Source]) -> list[Source]:
    """Returns the sources that fail. Joining can add faults, so only a lone source can fail."""
    if len(batch) == 1:
        passed, output = tidy(batch[0].path, batch[0].flags)
        if not passed:
            print(output, flush=True)
        return [] if passed else batch
    blamed, compiled = suspects(batch)
    if compiled or blamed == batch:
        parts = [[source] for source in blamed]
    else:
        # Private names clash, so these go in a batch of their own.
        parts = [[source for source in batch if source not in blamed], blamed]
    return [source for part in parts for source in check(part)]


def main(names: list[str]) -> int:
    sources = select([Path(name).resolve() for name in names])
    if sources:
        # Building them makes the generated headers, and brings the lists of inputs up to date.
        ninja(*{source.object_file for source in sources})
    inputs, version = recorded_inputs(), run(TIDY, "--version")[1]
    stamps = {source: stamp(source, inputs[source.object_file], version) for source in sources}
    changed = [source for source in sources if not stamps[source].exists()]
    print(f"checking {len(changed)} of {len(sources)} sources; the rest passed before", flush=True)
    PASSED.mkdir(parents=True, exist_ok=True)

    def check_and_record(batch: list[Source]) -> bool:
        failed = check(batch)
        for source in set(batch).difference(failed):
            stamps[source].touch()
        return not failed

    with ThreadPoolExecutor(JOBS) as pool:
        verdicts = list(pool.map(check_and_record, batches(changed)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
