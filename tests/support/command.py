"""Runs the real `esplugin` command."""

import os
import subprocess
import sys
from pathlib import Path

EXECUTABLE = str(Path(sys.executable).with_name("esplugin"))


def build_environment(plugin):
    return os.environ | {"ESPLUGIN_URL": plugin.store.engine.url, "ESPLUGIN_PREFIX": plugin.store.prefix}


def run_command(plugin, *args, status=0, cwd=None):
    """Run the command on the plugin's cluster and prefix. Return stdout, or stderr if `status` is above 1."""
    process = subprocess.run(
        [EXECUTABLE, *map(str, args)], env=build_environment(plugin), cwd=cwd, capture_output=True, text=True
    )
    assert process.returncode == status, process.stderr
    assert "Traceback" not in process.stderr
    return process.stderr if status > 1 else process.stdout
