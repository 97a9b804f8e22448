"""One installation of esplugin, driven through its public interfaces, so that any two releases can be compared."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.measurement import measure_call

_COMMAND = "from esplugin.cli import main; main()"
_MATCH_LOOP = """
import json, sys, time, esplugin
with esplugin.Plugin(prefix=sys.argv[1]) as plugin:
    for line in sys.stdin:
        request, start_time = json.loads(line), time.perf_counter()
        ads = plugin.match(**request).ads
        print(json.dumps([1000 * (time.perf_counter() - start_time), bool(ads)]), flush=True)
"""


@dataclass(frozen=True)
class Release:
    """The esplugin that the interpreter `python` imports, with its own `prefix`."""

    python: str
    prefix: str

    @property
    def command(self):
        """The arguments that start `esplugin`. `-P` keeps this checkout off the import path."""
        return [self.python, "-P", "-c", _COMMAND]

    def measure_command(self, *arguments):
        """Run `esplugin` with `arguments`, and return its wall-clock seconds."""
        command = [*self.command, *map(str, arguments), "--prefix", self.prefix]
        return measure_call(subprocess.run, command, check=True, stdout=subprocess.DEVNULL).seconds

    @contextmanager
    def open_matcher(self):
        """Yield a function that calls `Plugin.match`, and returns the milliseconds and whether it found ads."""
        command = [self.python, "-P", "-c", _MATCH_LOOP, self.prefix]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def measure_match(request):
                print(json.dumps(request), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield measure_match
