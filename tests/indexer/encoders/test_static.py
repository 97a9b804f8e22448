import numpy as np
import pytest

from indexer.domain.errors import InputError
from indexer.encoders.static import StaticEncoder

ENCODER = StaticEncoder()


def test_synonyms_are_nearer_than_unrelated_words():
    couch, sofa, mower = ENCODER.embed_texts(["couch", "sofa", "mower"])
    assert couch @ sofa > 0.6 > 0.2 > couch @ mower
    assert couch @ couch == pytest.approx(1)


def test_text_without_known_tokens_has_zero_vector():
    assert not ENCODER.embed_texts(["", "🍕"]).any()


def test_ad_vector_is_title_plus_half_body():
    title, body = ENCODER.embed_texts(["Oak table", "Seats six"])
    expected = (title + body / 2) / np.linalg.norm(title + body / 2)
    assert ENCODER.embed_ads(["Oak table"], ["Seats six"])[0] == pytest.approx(expected, abs=1e-6)


def test_directory_without_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="must contain a copy of minishlab/potion-base-8M"):
        StaticEncoder(tmp_path).embed_texts(["tent"])
