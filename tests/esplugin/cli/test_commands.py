import json
import subprocess
import sys

import msgspec
import pytest

from tests.support.command import build_environment, run_command
from tests.support.sample import SAMPLE_DIRECTORY, read_sample_rows

pytestmark = pytest.mark.uninstalled


def parse_json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_demo_prints_ads_and_no_fill_reason(plugin):
    output = run_command(plugin, "demo", "--url", plugin.store.engine.url, "--prefix", plugin.store.prefix)
    assert "model-written" in output
    assert "burr-coffee-grinder" in output
    assert "parking\nNo ads: no eligible ad is relevant enough" in output


def test_index_match_delete_and_export_workflow(plugin, tmp_path):
    (tmp_path / "feed.csv").write_text("sku;name;bid\n1;Camping tent;0,5\n2;Gas stove;oops\n3;Head torch;1\n")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/trip.html").write_text("<title>Our trip</title><p>The camping tent kept us dry all night.</p>")
    index_arguments = ["index", "ads", "feed.csv", "--map", "id=sku", "--map", "title=name", "--no-vectors"]

    assert "feed.csv, line 3" in run_command(plugin, *index_arguments, cwd=tmp_path, status=2)
    assert "Nothing is indexed" in run_command(plugin, "status")
    assert "Skipped 1 bad row" in run_command(plugin, *index_arguments, "--skip-bad", cwd=tmp_path)
    assert "Gas stove" in next(tmp_path.glob("rejected-ads-*.jsonl")).read_text()
    assert "Indexed 1 page " in run_command(plugin, "index", "pages", "site", "--no-vectors", cwd=tmp_path)
    (decision,) = parse_json_lines(run_command(plugin, "match", "--page", "trip.html", "--json"))
    assert (decision["id"], decision["reason"]) == ("trip.html", None)
    assert [(ad["id"], ad["bid"]) for ad in decision["ads"]] == [("1", 0.5)]

    run_command(plugin, "delete", "ad", "1")
    assert parse_json_lines(run_command(plugin, "export", "ads")) == [{"id": "3", "title": "Head torch", "bid": 1}]
    assert [
        (generation["kind"], generation["documents"])
        for generation in parse_json_lines(run_command(plugin, "status", "--json"))
    ] == [
        ("ads", 1),
        ("pages", 1),
    ]
    assert "no earlier generation" in run_command(plugin, "rollback", "ads", status=3)


def test_match_queries_file_equals_python_api_in_order(sample):
    actual = parse_json_lines(
        run_command(sample, "match", "--queries", SAMPLE_DIRECTORY / "queries.jsonl", "--size", 5, "--json")
    )
    expected = sample.match_all(queries=read_sample_rows("queries"), size=5)
    assert actual == [json.loads(msgspec.json.encode(decision)) for decision in expected]


def test_ad_text_is_not_interpreted_as_markup_or_escape_sequence(plugin, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    plugin.index("ads", [{"id": "a", "title": "Tent [/bold] [red]sale é \x1b[2J\x1b]0;x\x07"}], vectors=False)
    output = run_command(plugin, "match", "--query", "tent")
    assert "Tent [/bold] [red]sale" in output
    assert "\x1b" not in output


def test_evaluate_matching_prints_table_and_writes_plot(sample, tmp_path):
    judgments = SAMPLE_DIRECTORY / "query-judgments.txt"
    output = run_command(
        sample, "evaluate", "matching", judgments, "--queries", SAMPLE_DIRECTORY / "queries.jsonl", cwd=tmp_path
    )
    assert output.split()[:6] == ["ranker", "MAP", "P@1", "P@2", "P@3", "nDCG@10"]
    assert "stock BM25" in output
    assert (tmp_path / "precision-recall.png").read_bytes().startswith(b"\x89PNG")


def test_install_stores_templates_and_doctor_passes(plugin):
    assert f"Stored {plugin.store.prefix}-match\n" in run_command(plugin, "install")
    assert all(check["passed"] for check in parse_json_lines(run_command(plugin, "doctor", "--json")))


def test_engine_status_reports_stopped_node(plugin):
    assert "is stopped" in run_command(plugin, "engine", "status", status=1)


@pytest.mark.parametrize(
    ("arguments", "status", "expected_error"),
    [
        (["match"], 2, "exactly one of"),
        (["match", "--page", "nowhere"], 3, "no page with the id or URL 'nowhere'"),
        (["match", "--query", "a", "--prefix", "*"], 2, "lower-case letters"),
        (["--prefix", "other-and-empty", "match", "--query", "a"], 3, "other-and-empty-ads"),
        (["match", "--query", "a", "--filter", "size"], 2, "--filter must be NAME=VALUE"),
        (["match", "--query", "a", "--per-advertiser", "0"], 2, "per_advertiser must be an integer from 1"),
        (["index", "ads"], 2, "Name a file"),
        (["index", "ads", "missing.csv"], 2, "missing.csv"),
        (["index", "ads", "a.csv", "--map", "title"], 2, "FIELD=COLUMN"),
    ],
)
def test_invalid_command_prints_reason_and_exits_with_status(sample, arguments, status, expected_error):
    assert expected_error in run_command(sample, *arguments, status=status)


HEAVY_MODULES = {"aiohttp", "requests", "numba", "polars", "scipy"}


@pytest.mark.parametrize(
    ("arguments", "forbidden_modules"),
    [
        (["--help"], {"elastic_transport", "numpy"}),
        (["match", "--page", "espresso-at-home"], {"numpy", "indexer.readers"}),
        (["spell", "cofee"], {"onnxruntime", "indexer.readers"}),
        (["match", "--query", "cofee"], set()),
    ],
)
def test_fast_commands_import_no_heavy_modules(publisher, arguments, forbidden_modules):
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from esplugin.cli import main; main()"
    process = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=build_environment(publisher),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "typer" in process.stdout.split()
    assert not (HEAVY_MODULES | forbidden_modules) & set(process.stdout.split())


def test_explain_reflects_bid_pause_and_block(plugin):
    inventory = [
        {"id": "a", "title": "Tent", "advertiser": "Acme", "keywords": ["[tent] ** 0.5"], "attributes": {"size": 2}},
        {"id": "b", "title": "Tent", "bid": 2, "targeting": {"city": "Montréal"}, "attributes": {"size": 3}},
    ]
    plugin.index("ads", inventory, vectors=False)
    request = [
        "--query",
        "tents",
        "--size",
        1,
        "--context",
        "city=montreal",
        "--filter",
        "size=2",
        "--filter",
        "size=3",
    ]
    output = run_command(plugin, "explain", "a", *request)
    assert output.startswith("a did not show: it was outranked by b.")
    assert "Keyword    [tent]" in output
    run_command(plugin, "bid", "a", output.split("To win     bid ")[1].strip(), "--keyword", "[tent]")
    assert parse_json_lines(run_command(plugin, "match", *request, "--json"))[0]["ads"][0]["id"] == "a"
    run_command(plugin, "pause", "a")
    assert run_command(plugin, "block", "acme") == "Blocked: acme\n"
    assert parse_json_lines(run_command(plugin, "explain", "a", *request, "--json"))[0]["failed_checks"] == [
        "paused",
        "blocked_advertiser",
    ]
    run_command(plugin, "resume", "a")
    run_command(plugin, "unblock", "acme")
    assert run_command(plugin, "explain", "a", *request).startswith("a showed: it took place 1")
