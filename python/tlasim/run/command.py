"""`tla-run`: sets up the environment, then becomes the Python interpreter.

Everything travels in environment variables, so child processes get the same stand-ins and options.
`standins/sitecustomize.py` is the other half, which runs in each of those interpreters.
"""

import argparse
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import NoReturn

from ..errors import TlaRuntimeUnavailableError

STANDINS = Path(__file__).resolve().parent.parent / "standins"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n{self.format_usage()}")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, got '{text}'")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tla-run",
        usage="%(prog)s [options] script.py [args]\n       %(prog)s [options] -m module [args]",
        description="Runs a Python program written for CATLASS, on the simulator or a board.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--capture", metavar="DIR", help="save each launch in DIR/<n>-<kernel>/")
    add("--device", choices=("simulator", "hardware"), help="where kernels run")
    add("--platform", metavar="P", help="a5sim or a2a3sim, the simulator; a5 or a2a3, a board")
    add("--timeout", metavar="SECONDS", help="when a kernel on a board counts as hung")
    add("--chip", metavar="C", help="a part name or a chip file")
    add("--set", metavar="KEY=VALUE", action="append", help="override one number of the chip")
    add("--l2", choices=("cold", "warm", "keep"), help="what L2 holds when a launch starts")
    add("--summary", action="store_true", help="list each launch and its time at the end")
    add("--timing-only", action="store_true", help="predict time without computing values")
    add("--no-check", action="store_true", help="do not look for races and other faults")
    add("--strict", action="store_true", help="treat warnings as errors")
    add("--unused-sync", action="store_true", help="report flags and barriers that order nothing")
    add("--check-values", action="store_true", help="trace NaNs, infinities and unwritten outputs")
    add("--watch", metavar="FILE:LINE", action="append", help="show what this line produces")
    add("--watch-mib", metavar="N", help="where a launch stops watching; default: 64")
    add("--jitter", metavar="SEED", type=_positive, help="delay instructions at random")
    add("--threads", metavar="N", type=_positive, help="host threads that compute values")
    add("--budget", metavar="N", type=_positive, help="the most instructions that a launch may run")
    add("--version", action="store_true", help="show the version")
    add("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _capture_folder(path: str) -> str:
    if not path:
        raise ValueError("--capture needs a folder")
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot create the folder '{path}': {error.strerror}") from None
    return os.path.abspath(path)


def _checked_chip(chip: str) -> str:
    from .. import _native

    try:
        _native.Chip(chip)
    except _native.InputError as error:
        raise ValueError(error) from None
    return os.path.abspath(chip) if os.path.isfile(chip) else chip


def _checked_settings(chip: str | None, settings: list[str]) -> str:
    from .. import _native

    try:
        (_native.Chip(chip) if chip else _native.default_chip()).with_values(settings)
    except _native.InputError as error:
        raise ValueError(f"--set: {error}") from None
    return ",".join(settings)


def _choose_device(given: argparse.Namespace, environment: dict[str, str]) -> None:
    """Raises TlaRuntimeUnavailableError at once if the board cannot be used."""
    flags = {"device": given.device, "platform": given.platform, "timeout": given.timeout}
    chosen = {name: value for name, value in flags.items() if value is not None}
    if not chosen and not any(environment.get(f"TLASIM_{name.upper()}") for name in flags):
        return
    from .. import settings
    from .._native import PLATFORMS

    with settings.options(**chosen):
        device, platform, timeout = map(settings.option, flags)
    # A flag wins over an inherited platform, which still chooses the generation.
    if platform is not None:
        target = settings.platform_arch(platform), device == "hardware"
        environment["TLASIM_PLATFORM"] = next(n for n, t in PLATFORMS.items() if t == target)
    environment.update(TLASIM_DEVICE=device, TLASIM_TIMEOUT=str(timeout))
    if device == "hardware":
        if given.timing_only:
            raise ValueError("--timing-only needs the simulator, but the device is the hardware")
        from ..host.board import probe

        probe()


def _watch(given: argparse.Namespace, environment: dict[str, str]) -> None:
    if not given.watch:
        if given.watch_mib is not None:
            raise ValueError("--watch-mib needs --watch")
        return
    if given.timing_only:
        raise ValueError("--watch needs the values that --timing-only does not compute")
    if given.device == "hardware" or given.platform in ("a5", "a2a3"):
        raise ValueError("--watch needs the simulator, but the device is the hardware")
    from .. import settings, watch_lines

    watch_lines.checked("--watch", given.watch)
    environment["TLASIM_WATCH"] = "".join(f"{line}\n" for line in given.watch)
    if given.watch_mib is not None:
        with settings.options(watch_mib=given.watch_mib):
            environment["TLASIM_WATCH_MIB"] = given.watch_mib
    environment[watch_lines.LEDGER_VARIABLE] = watch_lines.new_ledger()
    environment["TLASIM_WATCH_OWNER"] = str(os.getpid())


def _environment(given: argparse.Namespace) -> dict[str, str]:
    """Raises ValueError for an option that cannot be honoured."""
    environment = dict(os.environ)
    chip = given.chip if given.chip is not None else environment.get("TLASIM_CHIP") or None
    if chip is not None:
        environment["TLASIM_CHIP"] = _checked_chip(chip)
    if given.set:
        earlier = filter(None, environment.get("TLASIM_SET", "").split(","))
        environment["TLASIM_SET"] = _checked_settings(chip, [*earlier, *given.set])
    if given.l2:
        environment["TLASIM_L2"] = given.l2
    if given.summary:
        environment["TLASIM_SUMMARY"] = "1"
    if given.capture is not None:
        environment["TLASIM_CAPTURE"] = _capture_folder(given.capture)
    if given.timing_only:
        environment["TLASIM_TIMING_ONLY"] = "1"
    if given.no_check:
        environment["TLASIM_CHECK"] = "0"
    if given.strict:
        environment["TLASIM_STRICT"] = "1"
    if given.unused_sync:
        if given.no_check:
            raise ValueError("--unused-sync needs the checks that --no-check turns off")
        environment["TLASIM_UNUSED_SYNC"] = "1"
    if given.check_values:
        if given.timing_only:
            raise ValueError("--check-values needs the values that --timing-only leaves out")
        environment["TLASIM_CHECK_VALUES"] = "1"
    if given.jitter:
        environment["TLASIM_JITTER"] = str(given.jitter)
    if given.budget:
        environment["TLASIM_BUDGET"] = str(given.budget)
    if given.threads:
        environment["TLASIM_THREADS"] = str(given.threads)
    _watch(given, environment)
    _choose_device(given, environment)
    inherited = environment.get("PYTHONPATH")
    others = inherited.split(os.pathsep) if inherited else []
    environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([str(STANDINS), *others]))
    return environment


def main() -> None:
    parser = _parser()
    given = parser.parse_args()
    if given.version:
        try:
            os.write(1, f"tla-run {metadata.version('tlasim')}\n".encode())
        except OSError:
            parser.exit(2, "tla-run: error: cannot write to standard output\n")
        return
    program = given.program[1:] if given.program[:1] == ["--"] else given.program
    if not program:
        parser.error("-m needs a module" if given.is_module else "no script to run")
    if not given.is_module and program[0] != "-" and not os.path.exists(program[0]):
        parser.exit(2, f"tla-run: error: cannot open '{program[0]}': no such file\n")
    try:
        environment = _environment(given)
    except ValueError as error:
        parser.exit(2, f"tla-run: error: {str(error).removeprefix('tlasim.options: ')}\n")
    except TlaRuntimeUnavailableError as error:
        parser.exit(3, f"tla-run: error: {error}\n")
    mode = "-m" if given.is_module else "--"
    os.execve(sys.executable, [sys.executable, mode, *program], environment)
