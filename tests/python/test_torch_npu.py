"""The torch_npu stand-in changes torch for a whole process, so its checks run in their own."""

import subprocess
import sys
from pathlib import Path


def test_the_stand_in_under_tla_run():
    checks = Path(__file__).with_name("torch_npu_checks.py")
    tla_run = Path(sys.executable).with_name("tla-run")
    command = [tla_run, "--chip", "Ascend950PR_9579", "-m", "pytest", "-q", checks]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
