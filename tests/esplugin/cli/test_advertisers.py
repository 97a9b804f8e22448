import json
import subprocess
import sys
from pathlib import Path

from tests.support.command import run_command

SAMPLES_DIRECTORY = Path(__file__).parents[2] / "indexer/readers/samples"


def test_dry_run_summarizes_files_without_starting_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("ESPLUGIN_HOME", str(tmp_path / "home"))
    (tmp_path / "bad.csv").write_text("id,title\n007,Again\n")
    files = [SAMPLES_DIRECTORY / "editor.csv", SAMPLES_DIRECTORY / "feed.xml", tmp_path / "bad.csv"]
    command = [Path(sys.executable).with_name("esplugin"), "index", "ads", *files, "--dry-run", "--default-bid", "1"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "5 ads would be loaded: 2 paused, 1 out of stock" in process.stdout
    assert "bad.csv, line 2: the id '007' is already used" in process.stdout
    assert (process.returncode, (tmp_path / "home").exists()) == (2, False)
    result = json.loads(subprocess.check_output([*command, "--json", "--skip-bad"]))
    assert [source["format"] for source in result["sources"]] == [
        "Google Ads Editor, CSV",
        "Google Merchant feed, XML",
        "CSV",
    ]
    assert (result["records"], result["keywords"], result["negatives"], result["rejected"]) == (5, 4, 3, 1)


def test_campaign_is_served_with_its_keywords_negatives_and_locations(plugin, tmp_path):
    (tmp_path / "words.csv").write_text("Campaign,Keyword,Criterion Type\nTea,cheap,Broad\n")
    index_arguments = ["index", "ads", SAMPLES_DIRECTORY / "editor.csv", "--no-vectors", "--advertiser", "Leaf"]
    assert "--negatives" in run_command(plugin, *index_arguments, tmp_path / "words.csv", status=2)
    assert "Budgets, which your billing" in run_command(plugin, *index_arguments, "--negatives", tmp_path / "words.csv")

    def match_ads(query, *locations):
        decision = plugin.match(query=query, floor=0, context={"location": locations} if locations else {})
        return [(ad.title, ad.bid, ad.advertiser) for ad in decision.ads]

    assert match_ads("green tea", "Canada") == [("Leaf & Kettle | Green Tea | Picked This Spring", 1.25, "Leaf")]
    assert match_ads("thé vert", "Canada") == [("Leaf & Kettle | Thé Vert du Japon | Green Tea", 0.4, "Leaf")]
    assert not any(match_ads(query, "Canada") for query in ("cheap thé vert", "thé vert free", "sencha", "teapot"))
    assert match_ads("green tea") == match_ads("green tea", "Canada", "Québec") == []


def test_keywords_without_ads_are_rejected(plugin, tmp_path):
    (tmp_path / "words.csv").write_text("Campaign,Ad group,Keyword,Match type\nTea,Green,sencha,Exact\n")
    assert "there is no ad here (keywords: 1;" in run_command(plugin, "index", "ads", tmp_path / "words.csv", status=2)


def test_campaign_is_served_only_on_its_networks(plugin, tmp_path):
    rows = ["Search,Google search,Green,Green tea", "Display,Display Network,Green,Green tea", "Any,,Green,Green tea"]
    (tmp_path / "ads.csv").write_text("\n".join(["Campaign,Networks,Ad group,Headline 1", *rows]))
    plugin.index("ads", tmp_path / "ads.csv", vectors=False)
    campaigns = {ad["id"]: ad["campaign"] for ad in plugin.export("ads")}
    assert {campaigns[ad.id] for ad in plugin.match(query="green tea", floor=0).ads} == {"Search", "Any"}
    assert {campaigns[ad.id] for ad in plugin.match(text="Green tea", floor=0).ads} == {"Display", "Any"}


def test_csv_export_round_trips(plugin, tmp_path):
    formula_ad = {"id": "=1", "title": "@Tea", "stars": 4.5}
    plugin.index(
        "ads",
        SAMPLES_DIRECTORY / "editor.csv",
        SAMPLES_DIRECTORY / "feed.xml",
        [formula_ad],
        vectors=False,
        default_bid=1,
    )
    ads = list(plugin.export("ads"))
    (file := tmp_path / "ads.csv").write_text(text := run_command(plugin, "export", "ads", "--csv"))
    assert "\n'=1,'@Tea," in text
    plugin.index("ads", file, vectors=False)
    assert list(plugin.export("ads")) == ads
