"""Every block of the manual runs on the real engine, page by page, and its output matches the page."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from indexer.storage.store import Store
from tests.docs.manual import PAGES, ROOT, CodeBlock
from tests.docs.terminal import Terminal
from tests.support.engines import temporary_prefix

pytestmark = pytest.mark.uninstalled

RUNNABLE_LANGUAGES = ("sh", "python", "crontab")

COMMAND_SUBSTITUTIONS = [  # The pattern of a command that is not run, its substitute, and the reason.
    (r"make ([^#\n]*)", r'make -n -C "$CHECKOUT" \1', "It installs packages, and runs these tests or the benchmarks."),
    (r"\. \.venv/bin/activate", r'grep -q "?= \.venv" "$CHECKOUT/Makefile"', "The tests' environment is active."),
    (r"docker compose up", r'ls "$CHECKOUT/docker-compose.yml"', "It needs Docker."),
    (r"export ESPLUGIN_URL=", "true", "It would select another engine."),
    (r"(esplugin engine [^#\n]*)", r"\1 --help", "A node is slow to start. test_local.py and .ci/run start one."),
    (r"(esplugin kibana http[^#\n]*)", r"\1 --help", "It needs Kibana. test_install.py imports into a mock."),
]
CONSOLE_BLOCK_TESTS = {  # The pages whose `console` blocks, which are requests to the engine, have separate tests.
    "docs/console.md": ["tests/esplugin/reporting/kibana/test_console.py"],
    "docs/operations.md": ["tests/cluster/test_cluster.py", "tests/specification/test_privileges.py"],
}

SETUP_SCRIPTS = {  # The files and indices that a page assumes, besides those in `files`.
    "docs/advertisers.md": 'cp "$CHECKOUT/tests/indexer/readers/samples/feed.xml" .',
    "docs/indexing.md": """
        curl -s "$ESPLUGIN_URL/products/_doc/1042?refresh" --json '{"name": "Tent", "details": {"text": "Sleeps two."}}'
    """,
    "docs/logs.md": """
        gzip <examples/shop/searches.csv >searches.csv.gz
        jq -nc 'range(80) | {query_id: "q\\(.)", client_id: "c\\(.)", user_query: ["tea", "tent"][. % 2]}' \\
            >ubi_queries.jsonl
        jq -c '{action_name: "click", query_id, client_id, event_attributes: {object: {object_id: .user_query}}}' \\
            ubi_queries.jsonl >ubi_events.jsonl
    """,
}

_DECIMAL_PATTERN = re.compile(r"\d+\.\d+")
_VOLATILE_TEXT_PATTERN = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}|\d{4}-\d\d-\d\d|(?<=127\.0\.0\.1:)\d+|─+")


def _adapt_block(block, prefix, demo_prefix):
    """Return `block` with the test's index prefixes, and with `COMMAND_SUBSTITUTIONS` applied."""
    code = block.code
    for command, substitute, _ in COMMAND_SUBSTITUTIONS:
        code = re.sub(rf"(?m)^{command}(?:.*\\\n)*.*", rf"{substitute} >/dev/null", code)
    code = code.replace("esplugin-demo", demo_prefix)
    code = re.sub(r"\besplugin(?=-[a-z*])", prefix, code)
    code = re.sub(r"""(?<=PREFIX=)shop\b|(?<=prefix=")shop\b|(?<=--prefix )shop\b""", prefix, code)
    code = re.sub(r"(?<=--from-index )products|(?<=URL/)products", f"{prefix}-products", code)
    return replace(block, code=code)


def _matches_output(expected_output, actual_output):
    """Return whether `actual_output` ends with `expected_output`. Decimals have a tolerance: vectors vary by CPU."""
    expected, actual = (_VOLATILE_TEXT_PATTERN.sub("*", text).split() for text in (expected_output, actual_output))
    expected, actual = " ".join(expected), " ".join(actual[-len(expected) :])
    numbers = [[float(number) for number in _DECIMAL_PATTERN.findall(text)] for text in (expected, actual)]
    has_same_text = _DECIMAL_PATTERN.sub("*", expected) == _DECIMAL_PATTERN.sub("*", actual)
    return has_same_text and numbers[1] == pytest.approx(numbers[0], abs=0.025, rel=0.05)


@pytest.fixture(scope="module")
def demo_prefix(engine, engine_url, tmp_path_factory):
    """The prefix of `esplugin demo`. Pages only read its ads, pages and models."""
    directory = tmp_path_factory.mktemp("demo")
    with temporary_prefix(engine) as prefix, Terminal(directory, directory, engine_url, prefix) as terminal:
        terminal.run_blocks([CodeBlock(0, "sh", f'esplugin demo --url "$ESPLUGIN_URL" --prefix {prefix}\n', None)])
        yield prefix


@pytest.fixture
def terminal(engine, engine_url, prefix, tmp_path, monkeypatch):
    """A terminal in a directory with the repository's samples and the contents of `files`."""
    home = shutil.copytree(Path(__file__).with_name("files"), tmp_path / "home")
    for directory in "examples", "esplugin/sample":
        shutil.copytree(ROOT / directory, home / directory)

    def validate_store(store):
        assert store.engine.url == engine.url, "A page may reach only the tests' engine."
        assert store.prefix.startswith("test-"), f"Replace the prefix {store.prefix} in `_adapt_block`."

    monkeypatch.setattr(Store, "__post_init__", validate_store)
    with Terminal(home, tmp_path, engine_url, prefix) as terminal:
        yield terminal


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(block.language in RUNNABLE_LANGUAGES for block in page.blocks)],
    ids=lambda page: page.name,
)
def test_page_blocks_run_and_print_expected_output(page, terminal, prefix, request):
    blocks = [block for block in page.blocks if block.language in RUNNABLE_LANGUAGES]
    if setup_script := SETUP_SCRIPTS.get(page.name):
        blocks.insert(0, CodeBlock(0, "sh", f"{setup_script}\n", None))
    demo_prefix = (
        request.getfixturevalue("demo_prefix") if any("esplugin-demo" in block.code for block in blocks) else "no-demo"
    )
    outputs = terminal.run_blocks([_adapt_block(block, prefix, demo_prefix) for block in blocks])
    documented_prefix = "shop" if "PREFIX=shop" in page.text else "esplugin"
    outputs = [output.replace(demo_prefix, "esplugin-demo").replace(prefix, documented_prefix) for output in outputs]
    mismatches = [
        f"{page.name}:{block.line} now prints:\n{output}"
        for block, output in zip(blocks, outputs, strict=True)
        if block.expected_output and not _matches_output(block.expected_output, output)
    ]
    if mismatches:
        pytest.fail("\n".join(mismatches), pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_run_or_validated(page):
    assert "```" not in page.prose
    assert "~~~" not in page.prose
    for block in page.blocks:
        location = f"{page.name}:{block.line}"
        assert block.language in RUNNABLE_LANGUAGES or not block.expected_output, (
            f"{location} isn't run, so its output can't be compared."
        )
        if block.language == "json":
            assert [json.loads(value) for value in re.split(r"\n(?=\{)", block.code)]
        elif not block.language:
            command = re.search(r"(?m)^(\$|esplugin [a-z]|curl|make|python|import|from|GET|POST|PUT)\b", block.code)
            assert not command, f"{location} contains a command. Mark it as sh or python."
        else:
            assert block.language in RUNNABLE_LANGUAGES or (
                block.language == "console" and page.name in CONSOLE_BLOCK_TESTS
            ), location


def test_every_exemption_is_in_use():
    code = "".join(block.code for page in PAGES for block in page.blocks)
    assert [command for command, _, _ in COMMAND_SUBSTITUTIONS if not re.search(f"(?m)^{command}", code)] == []
    for page, tests in CONSOLE_BLOCK_TESTS.items():
        assert all(Path(page).stem in (ROOT / test).read_text(encoding="utf-8") for test in tests), page


def test_failure_within_block_fails_page(terminal):
    with pytest.raises(AssertionError, match=r"(?s)line 7 failed.*no-such-file\.csv"):
        terminal.run_blocks([CodeBlock(7, "sh", "esplugin index ads no-such-file.csv | cat\ntrue\n", None)])


@pytest.mark.parametrize(
    ("actual_output", "expected"),
    [
        ("Indexed.\ntent  0.81\nstove 0.40", True),
        ("tent 0.72\nstove 0.40", False),
        ("stove 0.82\ntent 0.40", False),
        ("tent 0.82\nstove 0.40\nmat 0.31", False),
        ("", False),
    ],
)
def test_matches_output_detects_stale_output(actual_output, expected):
    assert _matches_output("tent 0.82\nstove 0.40", actual_output) == expected
