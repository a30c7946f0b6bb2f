"""Test doubles of CANN's runtime and compiler. They test our reading of the documents, no more."""

import functools
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = Path(sysconfig.get_path("scripts"))


@functools.cache
def _installation():
    folder = tempfile.TemporaryDirectory(prefix="cann-double-")
    home = Path(folder.name)
    (home / "lib64").mkdir()
    library = ["-shared", "-fPIC", "-Wl,-soname,libascendcl.so", "-o", "lib64/libascendcl.so"]
    subprocess.run(["cc", HERE / "ascendcl.c", *library], cwd=home, check=True)
    (home / "bin").mkdir()
    (home / "bin/bisheng").write_text(f"#!{sys.executable} -S\n{(HERE / 'bisheng.py').read_text()}")
    (home / "bin/bisheng").chmod(0o755)
    return folder


def without_cann():
    """An environment in which no CANN can be found, the machine's own included."""
    hidden = ("ASCEND_HOME_PATH", "LD_LIBRARY_PATH")
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
    return kept | {"PATH": f"{SCRIPTS}:/usr/bin:/bin"}


class Machine:
    """Runs commands in the current folder, as on a machine with CANN and a board."""

    def __init__(self, **settings):
        self.home = Path(_installation().name)
        self.settings = settings
        self.log = []

    def run(self, *command, variables=(), **settings):
        """Also asserts that no rule of ACL was broken, and that nothing was left behind."""
        log, scratch = Path("acl.log").absolute(), Path("scratch").absolute()
        log.write_text("")
        scratch.mkdir(exist_ok=True)
        settings = self.settings | settings | {"log": log}
        environment = without_cann() | {f"DOUBLE_{k.upper()}": str(v) for k, v in settings.items()}
        environment |= {"ASCEND_HOME_PATH": str(self.home), "TMPDIR": str(scratch)}
        done = subprocess.run(
            list(map(str, command)),
            env=environment | dict(variables),
            capture_output=True,
            text=True,
            timeout=600,
        )
        self.log = log.read_text().splitlines()
        complaints = [line for line in self.log if line.startswith(("BROKEN", "LEAK"))]
        assert not complaints, (complaints, done.stderr)
        assert list(scratch.iterdir()) == []
        return done

    def calls(self):
        return [line for line in self.log if not line.startswith("=")]

    def values(self, name):
        """What the last command passed, such as its `blocks`, `bytes` or `timeout`."""
        return [line.split(maxsplit=2)[2] for line in self.log if line.startswith(f"= {name} ")]
