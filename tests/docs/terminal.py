"""Runs a page's blocks in one real bash, whose `esplugin` commands and Python blocks are run by this process.

A subprocess per command would spend most of its time on imports.
"""

import gc
import io
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

from esplugin.cli import connection, main
from esplugin.service import app
from tests.docs.manual import ROOT

_RELAY_SCRIPT = r"""#!/usr/bin/env bash
printf '%s\0' "${0##*/}" "$@" >"$WORK/arguments"
env -0 >"$WORK/environment"
echo >&"$RELAY"
read -r status <&"$RELAY"
cat "$WORK/stdout"
cat "$WORK/stderr" >&2
exit "$status"
"""
# curl connects only to the test's service or engine, regardless of the URL, and fails on an HTTP error.
_PREAMBLE = """set -euo pipefail
curl() {
    command curl --fail-with-body --noproxy '*' \\
        --connect-to ":8280:127.0.0.1:$(cat "$WORK/port")" --connect-to "::$ENGINE" "$@"
}
"""
_ERROR_OUTPUT_PATTERN = re.compile("^esplugin: ", re.MULTILINE)


class Terminal(ExitStack):
    """A shell whose home and working directory are `home_directory`. Exiting the context stops any service."""

    def __init__(self, home_directory, work_directory, engine_url, prefix):
        super().__init__()
        self._home_directory, self._work_directory, self._globals = home_directory, work_directory, {}
        engine = urlsplit(engine_url)
        self._environment = os.environ | {
            "ESPLUGIN_URL": engine_url,
            "ESPLUGIN_PREFIX": prefix,
            "ENGINE": f"{engine.hostname}:{engine.port or ''}",
            "CHECKOUT": str(ROOT),
            "HOME": str(home_directory),
            "WORK": str(work_directory),
            "PATH": os.pathsep.join([str(work_directory), str(Path(sys.executable).parent), os.environ["PATH"]]),
        }
        (work_directory / "port").write_text("0")
        for name in "esplugin", "python-block":
            (work_directory / name).write_text(_RELAY_SCRIPT)
            (work_directory / name).chmod(0o755)

    def run_blocks(self, blocks):
        """Return the output of each block. A block may fail only if its expected output is an error."""
        script = _PREAMBLE + "".join(map(self._build_script, blocks))
        server_socket, shell_socket = socket.socketpair()
        environment = self._environment | {"RELAY": str(shell_socket.fileno())}
        options = {
            "cwd": self._home_directory,
            "env": environment,
            "stdin": subprocess.DEVNULL,
            "pass_fds": [shell_socket.fileno()],
        }
        with subprocess.Popen(["bash", "-c", script], **options) as shell, server_socket:
            shell_socket.close()
            while server_socket.recv(1):
                server_socket.sendall(b"%d\n" % self._handle_relay_request())
        output_files = [self._work_directory / f"{block.line}.out" for block in blocks]
        outputs = [file.read_text(encoding="utf-8") for file in output_files if file.exists()]
        assert outputs, "Bash can't parse the page."
        assert shell.returncode == 0, f"The block at line {blocks[len(outputs) - 1].line} failed:\n{outputs[-1]}"
        return outputs

    def _build_script(self, block):
        code = block.code
        if block.language == "python":
            (self._work_directory / f"{block.line}.py").write_text(code, encoding="utf-8")
            code = f'python-block "$WORK/{block.line}.py"\n'
        elif block.language == "crontab":  # Each job runs once, immediately, with the crontab's variables.
            code = re.sub(r"(?m)^PATH=.*", "", code)
            code = re.sub(r"(?m)^(?=\w+=)", "export ", code)
            code = re.sub(r"(?m)^(?:[\d*/,-]+ +){5}(.*)", r"(cd && \1)", code)
        error_handler = " || true" if _ERROR_OUTPUT_PATTERN.search(block.expected_output or "") else ""
        return f'{{\n{code}}} >"$WORK/{block.line}.out" 2>&1{error_handler}\n'

    def _handle_relay_request(self):
        """Run the relayed command with the shell's directory and ESPLUGIN_* variables, and return its exit status."""
        arguments = (self._work_directory / "arguments").read_text().split("\0")[:-1]
        shell_environment = dict(
            pair.split("=", 1) for pair in (self._work_directory / "environment").read_text().split("\0")[:-1]
        )
        settings = {name: value for name, value in shell_environment.items() if name.startswith("ESPLUGIN_")}
        with (
            io.TextIOWrapper((self._work_directory / "stdout").open("wb"), "utf-8", write_through=True) as stdout,
            (self._work_directory / "stderr").open("w", encoding="utf-8") as stderr,
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            patch.dict(os.environ, settings),
            patch.object(sys, "argv", arguments),
            # These two are process-wide state, which must not outlive the command.
            patch.dict(connection._connection_options, clear=True),
            patch("esplugin.cli.configure_garbage_collector"),
            chdir(shell_environment["PWD"]),
        ):
            try:
                if arguments[0] == "python-block":
                    exec(compile(Path(arguments[1]).read_bytes(), arguments[1], "exec"), self._globals)
                elif arguments[1] == "serve":
                    self._start_service()
                else:
                    main()
            except SystemExit as exit_request:
                return exit_request.code or 0
        return 0

    def _start_service(self):
        """Run `esplugin serve` in a thread, on a free port, and return when it is ready."""
        startup_finished, servers = threading.Event(), []

        class ObservedServer(app.Server):
            async def startup(self, sockets=None):
                await super().startup(sockets)
                servers.append(self)
                startup_finished.set()

        def run_command():
            try:
                main()
            except SystemExit:
                startup_finished.set()

        sys.argv += ["--port", "0", "--deadline", "60"]  # A loaded machine must not cause timeouts.
        with patch.object(app, "Server", ObservedServer):
            thread = threading.Thread(target=run_command, daemon=True)
            thread.start()
            startup_finished.wait(120)
        if not servers:
            sys.exit(1)
        gc.unfreeze()
        (self._work_directory / "port").write_text(str(urlsplit(servers[0].url).port))
        self.callback(thread.join)
        self.callback(setattr, servers[0], "should_exit", True)
