"""Runs the examples, the probes and random kernels in the simulator, and on a board if it can."""

from __future__ import annotations

import argparse
import collections
import json
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from pathlib import Path
from typing import Any

import tlasim
from tlasim import _native, settings
from tlasim.errors import TlaCoreAPIError, TlaError, TlaKernelCompileError, TlaPortabilityWarning
from tlasim.files import write_whole

from .items import Item, items_for

REPORT_FORMAT = {"format": "tla-sim board report", "version": 1}
_TLA_DIFF = Path(sysconfig.get_path("scripts"), "tla-diff")
# In a process of its own, since this one must not hold the device while tla-diff uses it.
_DESCRIBE_BOARD = """import json, sys
from tlasim import _native
try:
    board = _native.Board(int(sys.argv[1]))
    found = {"name": board.name, "arch": board.arch, "cube_cores": board.cube_cores}
    board.close()
except _native.DeviceError as error:
    found = {"missing": str(error)}
print(json.dumps(found))
"""
_KEPT_KEYS = (
    "name",
    "dtype",
    "elements",
    "mismatches",
    "ulp_histogram",
    "largest",
    "first",
    "lines",
)

Record = dict[str, Any]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/check-board", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="run only items whose group/name holds one")
    add("-o", dest="report", default="board-report.json", help="[%(default)s]")
    add("--seeds", type=int, default=50, help="how many random kernels [%(default)s]")
    add("--device-id", type=int, default=0, help="the board's number [%(default)s]")
    add("--timeout", type=float, default=10, help="seconds for one kernel [%(default)s]")
    add("--with-hangs", action="store_true", help="also run the probes that should deadlock")
    add("--chip", help="without a board, the chip to simulate")
    return parser


def _json_in(output: str) -> Any:
    """The last object that starts a line. A kernel's prints and CANN's own may come around it."""
    start = ("\n" + output).rfind("\n{")
    try:
        return json.JSONDecoder().raw_decode(output, max(start, 0))[0]
    except ValueError:
        return None


def _run(command: list[Any]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def _find_board(device: int) -> Record:
    done = _run([sys.executable, "-c", _DESCRIBE_BOARD, str(device)])
    found: Record = _json_in(done.stdout) or {"missing": done.stderr.strip()}
    return found


def _chip_options(board: Record, chip: str | None) -> Record:
    """The board's own part if we know it, or else its generation with as many cores."""
    if "missing" in board:
        return {"chip": chip}
    try:
        name = _native.Chip(board["name"]).name
    except _native.InputError:
        name = _native.default_chip(board["arch"]).name
    return {"chip": name, "set": {"clusters": board["cube_cores"]}}


def _on_board(item: Item, launch: Path, flags: list[str]) -> Record:
    command = [_TLA_DIFF, launch / "kernel.bin", "--case", launch / "case.h5", "--json", *flags]
    done = _run([*command, "--record", launch / "board.h5"] if item.hangs else command)
    found = _json_in(done.stdout)
    if item.hangs and (found or "did not end within" in done.stderr):
        return {"hardware": "differs" if found else "agrees"}
    if not found:
        return {"hardware": "failed", "reason": done.stderr.strip() or f"status {done.returncode}"}
    tensors = [{key: tensor[key] for key in _KEPT_KEYS} for tensor in found["tensors"]]
    outcome = "agrees" if found["ok"] else "differs"
    return {"hardware": outcome, "times": found["times"], "tensors": tensors}


def _is_refused_on_910b(error: TlaError) -> bool:
    """Some examples use what only the 950 has."""
    is_refusal = isinstance(error, TlaCoreAPIError | TlaKernelCompileError)
    return is_refusal and settings.current_chip().arch == "2201"


def _check(item: Item, board: Record, given: argparse.Namespace, folder: Path) -> Record:
    record: Record = {"group": item.group, "name": item.name}
    if item.guess:
        record["guess"] = item.guess
    try:
        problems, flags = item.simulate(folder)
    except TlaError as error:
        if item.group == "example" and _is_refused_on_910b(error):
            return record | {"simulator": "not run", "hardware": "not run", "reason": str(error)}
        problems, flags = [str(error)], []
    record["simulator"] = "failed" if problems else "agrees"
    if problems:
        return record | {"hardware": "not run", "reason": "\n".join(problems)}
    if "missing" in board:
        return record | {"hardware": "not run"}
    if item.hangs and not given.with_hangs:
        return record | {"hardware": "not run", "reason": "it should hang; add --with-hangs"}
    flags += [f"--device-id={given.device_id}", f"--timeout={given.timeout}", "--allow-native"]
    (launch,) = folder.iterdir()
    return record | _on_board(item, launch, flags)


def _write(path: Path, report: Record) -> None:
    write_whole(path, (json.dumps(report, indent=1) + "\n").encode())


def _summary(records: list[Record], side: str) -> dict[str, int]:
    return dict(collections.Counter(record[side] for record in records))


def _run_items(given: argparse.Namespace, board: Record, chip: _native.Chip) -> Record:
    items = [
        item
        for item in items_for(chip, given.seeds)
        if not given.words or any(word in f"{item.group}/{item.name}" for word in given.words)
    ]
    if not items:
        raise ValueError(f"no item has one of the words {', '.join(given.words)}")
    records: list[Record] = []
    report: Record = REPORT_FORMAT | {
        "tlasim": tlasim.__version__,
        "host": platform.machine(),
        "cann": os.path.basename(os.path.realpath(os.environ.get("ASCEND_HOME_PATH", "/"))),
        "board": board,
        "chip": chip.name,
        "planned": len(items),
    }
    _write(Path(given.report), report)
    for item in items:
        with tempfile.TemporaryDirectory(prefix="tlasim-") as folder:
            record = _check(item, board, given, Path(folder))
        records.append(record)
        print(f"{item.group + '/' + item.name:44} {record['simulator']:10} {record['hardware']}")
        # After each item, since the next may take the machine down.
        report |= {side: _summary(records, side) for side in ("simulator", "hardware")}
        _write(Path(given.report), report | {"items": records})
    return report


def main() -> int:
    parser = _parser()
    given = parser.parse_args()
    warnings.simplefilter("ignore", TlaPortabilityWarning)
    board = _find_board(given.device_id)
    try:
        with tlasim.options(device="simulator", **_chip_options(board, given.chip)):
            chip = settings.current_chip()
            simulated = next(n for n, t in _native.PLATFORMS.items() if t == (chip.arch, False))
            print(f"{'item':44} {'simulator':10} hardware")
            with tlasim.options(platform=simulated):
                report = _run_items(given, board, chip)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    for side in ("simulator", "hardware"):
        print(f"{side}:", ", ".join(f"{n} {outcome}" for outcome, n in report[side].items()))
    if "missing" in board:
        print(f"The hardware half was not run: {board['missing']}")
    print(f"The report is {given.report}")
    outcomes = {*report["simulator"], *report["hardware"]}
    return 1 if outcomes & {"failed", "differs"} else 3 if "missing" in board else 0


if __name__ == "__main__":
    sys.exit(main())
