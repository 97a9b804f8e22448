import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGES = {"esplugin", "indexer", "mappings"}
INDIRECT_DEPENDENCIES = {"defusedxml", "httptools", "swagger-ui-py", "uvloop"}
"""Other libraries use these if they are installed, or only their data files are used."""
EXTRAS_BY_MODULE = {"botocore": "aws", "elasticsearch": "elasticsearch", "gensim": "gensim", "matplotlib": "evaluation"}


def iter_imported_modules():
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def parse_names(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def run_without_extras(program):
    program = f"import sys; sys.modules.update(dict.fromkeys({list(EXTRAS_BY_MODULE)})); {program}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_imported_and_declared_dependencies_are_equal():
    providers = packages_distributions()
    modules = set(iter_imported_modules()) - PACKAGES - sys.stdlib_module_names - EXTRAS_BY_MODULE.keys()
    used = {providers[module][0].lower().replace("_", "-") for module in modules}
    assert used | INDIRECT_DEPENDENCIES == parse_names(PROJECT["dependencies"])
    for module, extra in EXTRAS_BY_MODULE.items():
        assert module in parse_names(PROJECT["optional-dependencies"][extra])


def test_service_and_api_import_without_extras():
    process = run_without_extras("import esplugin.cli, esplugin.plugin, esplugin.service.app")
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [(["evaluate", "matching", "qrels.txt", "--queries", "queries.txt"], "evaluation"), (["status"], "aws")],
)
def test_missing_extra_names_its_install_command(arguments, extra, engine_url, monkeypatch):
    monkeypatch.setenv("ESPLUGIN_URL", engine_url)
    monkeypatch.setenv("ESPLUGIN_AWS_REGION", "eu-west-1")
    process = run_without_extras(f"from esplugin.cli import main; sys.argv[1:] = {arguments}; main()")
    assert process.returncode == 2
    assert f"pip install '.[{extra}]'" in process.stderr
