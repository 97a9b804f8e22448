import json

from tests.support.command import run_command
from tests.support.sample import SAMPLE_DIRECTORY, get_ad_ids

LOG = SAMPLE_DIRECTORY / "events.tsv"


def test_learn_segments_labels_segments_and_changes_ranking(plugin):
    plugin.index("ads", SAMPLE_DIRECTORY / "ads.jsonl")
    assert "Placed 420 users" in run_command(plugin, "learn", "segments", LOG)
    segments = [json.loads(line) for line in run_command(plugin, "segments", "--json").splitlines()]
    coffee_id = next(segment["id"] for segment in segments if segment["label"].startswith("coffee"))
    unserved_ad = next(ad for ad in plugin.export("ads") if ad["id"] == "espresso-black-friday")
    assert unserved_ad["segments"] == [coffee_id]
    top_ad_ids = [get_ad_ids(plugin.match(query="pump", user=user))[0] for user in ("u3", "u7")]
    assert top_ad_ids == ["bike-floor-pump", "solar-pond-pump"]
    assert "--update must not be combined" in run_command(
        plugin, "learn", "segments", LOG, "--update", "--segments", 5, status=2
    )


def test_evaluate_prints_table_and_writes_plot(plugin, tmp_path):
    output = run_command(plugin, "evaluate", "segments", LOG, "--method", "spectral", cwd=tmp_path)
    assert all(word in output for word in ("spectral", "top-up", "kmeans", "shuffled", "15 later, new ads"))
    assert (tmp_path / "lift.png").read_bytes().startswith(b"\x89PNG")
