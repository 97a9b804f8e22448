import json

import msgspec

from indexer.storage import model_store
from tests.support.command import run_command
from tests.support.synthetic_site import generate_site


def test_evaluate_and_learn_commands_report_scores_and_counts(plugin, tmp_path):
    pages, events = generate_site("text", "cross_links", "queries", size=60, labelled=54)
    plugin.index("pages", msgspec.json.decode(msgspec.json.encode(pages)), vectors=False)
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, events)))

    comparison = plugin.evaluate_categories(log)
    assert {row.links: row.consistency for row in comparison.links} == {
        "LI1": None,
        "LI2": 1,
        "LE1": 0,
        "LE2": 0,
        "LE3": 0,
    }
    scores = {(row.links, row.document, row.classifier): row.covered_micro_f1 for row in comparison.results}
    assert scores["LE3", "neighbours' labels", "vote"] < 10
    assert scores["LE2", "local text", "NB"] == scores["all", "everything", "default"] == 100
    assert scores["LI2", "anchor sentences", "SVM"] > 80
    assert "categories" not in model_store.get_current_models(plugin.store)

    output = run_command(plugin, "evaluate", "categories", log, "--folds", 2, cwd=tmp_path)
    assert "54 labelled pages in 3 categories, hidden in 2 folds" in output
    assert (tmp_path / "categories.png").read_bytes().startswith(b"\x89PNG")
    assert "Labelled 6 pages from 54 given labels" in run_command(plugin, "learn", "categories", log)
