"""Ansible's programs, run as a user runs them."""

import os
import subprocess
import sys
from pathlib import Path

from lab.playbooks import ANSIBLE

BIN, ROOT = Path(sys.executable).parent, Path(__file__).parents[2]
QUIET = {"ANSIBLE_STDOUT_CALLBACK": "quorate.k8s.summary"}


def ansible(folder, *arguments, program="ansible-playbook", **environment):
    done = subprocess.run(
        [program, *arguments],
        cwd=folder,
        env={**os.environ, "PATH": f"{ANSIBLE}:{BIN}:{os.environ['PATH']}", **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stdout + done.stderr
    return done.returncode, done.stdout + done.stderr
