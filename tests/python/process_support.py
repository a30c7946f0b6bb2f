"""Commands under the limits of a hostile machine, and what they are doing meanwhile."""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from tla_sim_support import TLA_SIM

import harness

# For scripts that import the examples.
ENVIRONMENT = {"PYTHONPATH": str(Path(harness.__file__).parent), "OPENBLAS_NUM_THREADS": "1"}
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE = 24, 1


def line_for(words):
    first, *rest = map(str, words)
    return [sys.executable if first == "python" else str(Path(TLA_SIM).with_name(first)), *rest]


def start(*words, **options):
    return subprocess.Popen(line_for(words), env=os.environ | ENVIRONMENT, **options)


def run(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    return subprocess.run(line_for(words), env=os.environ | ENVIRONMENT, text=True, **options)


def limited(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def obeying_permissions():
    """As a `preexec_fn`, it makes root do so too. For other users it fails, and is not needed."""
    ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)


def await_writing(process):
    """Until it has begun to fill a file in this folder, which has no name yet, or a hidden one."""
    while process.poll() is None:
        with contextlib.suppress(OSError):
            for link in Path(f"/proc/{process.pid}/fd").iterdir():
                target = link.readlink()
                if target.parent == Path.cwd() and target.name[0] in "#.":
                    return
        time.sleep(0.001)
