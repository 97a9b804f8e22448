import json

from tests.support.command import run_command

TEXT = "The Skyvane app is useless. \x1b[31m I want to buy a [bold]canoe."


def test_profile_prints_json_and_sanitized_text(plugin, tmp_path):
    (tmp_path / "pages.jsonl").write_text(json.dumps({"id": "p", "text": TEXT}))
    profile = json.loads(run_command(plugin, "profile", tmp_path / "pages.jsonl", "--json"))
    assert (profile["id"], profile["stage"], profile["avoid"], profile["sensitive"]) == (
        "p",
        "intention",
        ["skyvane"],
        False,
    )
    assert [sentence["stance"] for sentence in profile["sentences"]] == ["negative", "intention"]
    output = run_command(plugin, "profile", "--text", TEXT)
    assert "what the author wants" in output
    assert "[bold]canoe" in output
    assert "\x1b" not in output


def test_profile_requires_exactly_one_source(plugin):
    assert "exactly one" in run_command(plugin, "profile", status=2)
