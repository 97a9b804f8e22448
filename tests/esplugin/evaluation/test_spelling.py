import pytest

from esplugin.evaluation.spelling import ABLATIONS, AccuracyResult, compute_accuracy
from indexer.domain.errors import InputError
from indexer.models.spelling import lexicon
from indexer.readers.labels.corrections import Correction, read_corrections
from tests.support.spelling import build_count_rows


def test_accuracy_is_computed_separately_for_valid_and_misspelled_queries():
    labels = [("Tent", ("tent",)), ("grey", ("gray", "grey")), ("mat", ("mat",)), ("tnet", ("tent",))]
    result = compute_accuracy("actual", ["tent!", "gray", "map", "Tent"], [Correction(*label) for label in labels])
    assert result == AccuracyResult("actual", 75, pytest.approx(200 / 3), 100, 3, 1)


def test_evaluate_returns_every_variant_and_baseline_and_stores_nothing(plugin, tmp_path, monkeypatch):
    english = lexicon.load_english().filter(size=10)  # The most frequent words, for speed.
    monkeypatch.setattr(lexicon, "load_english", lambda empty: english.clear() if empty else english)
    (file := tmp_path / "labelled.csv").write_text(
        "query,correction\npower crd,power cord\nvideo crd,video card\nbook,\n"
    )
    results = {result.variant: result for result in plugin.evaluate_spelling(build_count_rows(), labelled=file)}
    assert list(results) == ["full", *ABLATIONS, "doing nothing"]
    assert (results["full"].all, results["doing nothing"].valid, results["doing nothing"].misspelled) == (100, 100, 0)
    assert results["unigrams only"].misspelled <= 50
    assert not plugin.store.find_indices("")


@pytest.mark.parametrize(
    ("text", "message"),
    [("a\tb\n", "columns query and correction"), ("query,correction\n", "no queries"), ('{"query": 1}\n', "line 1")],
)
def test_read_corrections_rejects_invalid_file(tmp_path, text, message):
    (file := tmp_path / "labelled.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_corrections(file)
