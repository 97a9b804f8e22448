import numpy as np

from indexer.models.profiles.vocabulary import AdVocabulary
from indexer.numeric.vectors import normalize_vector


def test_find_related_terms_returns_words_of_nearest_ads():
    rng = np.random.default_rng(0)
    vectors = [normalize_vector(vector) for vector in rng.normal(size=(90, 256)).astype(np.float32)]
    centred = [normalize_vector(vector - np.mean(vectors, axis=0)) for vector in vectors]
    titles = [f"w{index % 45} and x{index % 30}" for index in range(90)]
    means = {
        word: normalize_vector(
            sum(vector for title, vector in zip(titles, centred, strict=True) if word in title.split())
        )
        for word in {word for title in titles for word in title.split()} - {"and"}
    }
    related_terms = AdVocabulary.from_bytes(AdVocabulary.fit(titles, np.array(vectors)).to_bytes()).find_related_terms(
        vectors[7]
    )
    assert list(related_terms)[:2] == ["w7", "x7"]
    min_similarity = min(means[word] @ vectors[7] for word in related_terms)
    assert all(mean @ vectors[7] < min_similarity + 0.005 for word, mean in means.items() if word not in related_terms)
