"""No test here enables telemetry: the subprocess exits before the library is imported."""

import os
import subprocess
import sys
from importlib.resources import files

import pytest

SWITCHES = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_XET_TELEMETRY_ENABLED": "false"}
PRINT_SWITCHES_AT_IMPORT = f"""
import os, sys

class ImportInterceptor:
    def find_spec(self, name, *_):
        if name in ("onnxruntime", "huggingface_hub", "hf_xet"):
            print(*(os.environ.get(switch) for switch in {list(SWITCHES)}), flush=True)
            os._exit(0)

sys.meta_path.insert(0, ImportInterceptor())
"""


def run_python(program, environment):
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    "program",
    [
        "import esplugin, onnxruntime",
        "import esplugin.cli, huggingface_hub",
        "from indexer.encoders.minilm import MiniLMEncoder; MiniLMEncoder().encode(['tent'])",
        "import benchmarks, onnxruntime",
    ],
)
def test_telemetry_is_disabled_before_the_library_is_imported(program):
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "", "HF_XET_TELEMETRY_ENABLED": "true"}
    del environment["HF_HUB_DISABLE_TELEMETRY"]
    assert run_python(PRINT_SWITCHES_AT_IMPORT + program, environment).stdout.split() == list(SWITCHES.values())


def test_huggingface_hub_reads_the_switch():
    environment = {name: value for name, value in os.environ.items() if name not in {*SWITCHES, "DO_NOT_TRACK"}}
    program = "import esplugin; from huggingface_hub import constants; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    assert run_python(program, environment).stdout == "True\n"


def test_onnxruntime_still_documents_the_switch():
    assert "ORT_DISABLE_TELEMETRY=1" in (files("onnxruntime") / "Privacy.md").read_text(encoding="utf-8")
