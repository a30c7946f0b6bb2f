"""tla-run, as a command: it must behave as python does, with the stand-ins added."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from importlib import metadata
from pathlib import Path

import pytest

TLA_RUN = Path(sys.executable).with_name("tla-run")
SHOW_OPTIONS = """
    import json, os
    print(json.dumps({k: v for k, v in os.environ.items() if k.startswith("TLASIM_")}))
"""


@pytest.fixture(autouse=True)
def without_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("TLASIM_") or name == "PYTHONPATH":
            monkeypatch.delenv(name)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(text))
    return path


def run(*arguments, command=TLA_RUN):
    done = subprocess.run([command, *arguments], capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout, done.stderr


def output_of(*arguments):
    status, output, errors = run(*arguments)
    assert status == 0, output + errors
    return output


@pytest.mark.parametrize("program", [["my dir/show.py"], ["-m", "package.show"]])
@pytest.mark.parametrize("ending", ["", "sys.exit(7)", "sys.exit('why')", "1 / 0"])
def test_runs_a_program_as_python_does(program, ending):
    text = f"import sys\nprint(sys.argv, sys.path[0], __name__, __file__)\n{ending}"
    write("my dir/show.py", text)
    write("package/show.py", text)
    arguments = [*program, "--help", "--", "--chip", "a b", "-m", ""]
    assert run(*arguments) == run(*arguments, command=sys.executable)


def test_ctrl_c_interrupts_the_script():
    script = write("wait.py", "import time\nprint('ready', flush=True)\ntime.sleep(100)")
    with subprocess.Popen(
        [TLA_RUN, script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGINT


def test_help_and_version():
    assert "--capture DIR" in output_of("--help")
    assert output_of("--version") == f"tla-run {metadata.version('tlasim')}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no script"),
        (["-m"], "-m needs a module"),
        (["missing.py"], "missing.py"),
        (["--stri", "a.py"], "--stri"),
        (["--threads", "0", "a.py"], "--threads"),
        (["--capture", "a.py/folder", "a.py"], "a.py/folder"),
        (["--chip", "Ascend1", "a.py"], "Ascend1"),
    ],
)
def test_bad_usage_exits_2_before_the_script_starts(arguments, cause):
    write("a.py", "print('started')")
    status, output, errors = run(*arguments)
    assert (status, output) == (2, "")
    assert errors.startswith("tla-run: error: ")
    assert cause in errors.splitlines()[0]


def test_options_become_environment_variables(tmp_path):
    script = write("show.py", SHOW_OPTIONS)
    assert json.loads(output_of(script)) == {}
    flags = "--capture out --chip Ascend950PR_9579 --timing-only --no-check --strict --threads 3"
    assert json.loads(output_of(*flags.split(), script)) == {
        "TLASIM_CAPTURE": str(tmp_path / "out"),
        "TLASIM_CHIP": "Ascend950PR_9579",
        "TLASIM_TIMING_ONLY": "1",
        "TLASIM_CHECK": "0",
        "TLASIM_STRICT": "1",
        "TLASIM_THREADS": "3",
    }


def test_a_tla_error_prints_only_its_message():
    script = write("fail.py", "import tlasim.errors as e\nraise e.TlaCoreAPIError('k.py:3: no')")
    assert run(script) == (1, "", "k.py:3: no\n")


def test_stand_ins_are_invisible_outside():
    script = write(
        "find.py",
        """
        import tlasim.run.command
        from importlib.util import find_spec
        print([spec.origin for spec in map(find_spec, ["catlass", "torch_npu"]) if spec])
        """,
    )
    status, output, _ = run(script, command=sys.executable)
    assert status == 0
    assert "standins" not in output


def test_stand_ins_win_in_the_script_and_its_children():
    write("torch_npu/__init__.py", "")
    script = write(
        "parent.py",
        """
        import multiprocessing, subprocess, sys
        from importlib.util import find_spec

        def show():
            print("standins" in find_spec("torch_npu").origin, flush=True)

        if __name__ == "__main__":
            show()
            subprocess.run([sys.executable, "-c", "import parent; parent.show()"])
            child = multiprocessing.get_context("spawn").Process(target=show)
            child.start()
            child.join()
        """,
    )
    assert output_of(script).split() == ["True"] * 3


def test_pytest_workers_have_the_device_after_importing_only_torch():
    write(
        "test_device.py",
        """
        import os, sys, torch

        def test_device():
            assert "PYTEST_XDIST_WORKER" in os.environ
            assert torch.ones(1, device="npu").is_npu and torch.npu.is_available()
            assert "torch_npu" not in sys.modules
        """,
    )
    assert "1 passed" in output_of("-m", "pytest", "-n", "1")


def test_the_users_sitecustomize_and_path_still_work(monkeypatch, tmp_path):
    write("site/sitecustomize.py", "print('customised')\nanswer = 42")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    script = write("use.py", "import sitecustomize\nprint(sitecustomize.answer)")
    assert output_of(script).split()[-2:] == ["customised", "42"]


def test_torch_and_ssl_load_their_own_libraries_after_ours():
    program = "import tlasim._native, ssl, torch; print(torch.ones(3).sum().item())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "3.0\n"


def test_torch_npu_says_when_torch_is_missing():
    script = write("use.py", "import sys\nsys.modules['torch'] = None\nimport torch_npu")
    status, _, errors = run(script)
    assert status == 1
    assert "ModuleNotFoundError: torch_npu needs torch" in errors


def test_the_vendors_submodules_hold_the_same_objects(tmp_path):
    script = """
        import catlass.tla as tla
        from catlass.address_space import AddressSpace
        from catlass.core_api import make_shape
        from catlass.dsl import kernel
        from catlass.tla.typing import Tensor
        from catlass.types import dtype_size_bits
        names = AddressSpace, make_shape, kernel, Tensor, tla.core.copy
        print([name is getattr(tla, name.__name__) for name in names], dtype_size_bits("f4e2m1"))
    """
    assert output_of(write(tmp_path / "names.py", script)).strip() == f"{[True] * 5} 4"
