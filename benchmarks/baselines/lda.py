"""gensim's LdaMulticore, from a matrix of users to each one's weights."""

import os

from gensim.matutils import Sparse2Corpus
from gensim.models import LdaMulticore

TOPICS = (20, 60)
PRIORS = (("symmetric", None), (0.2, 0.05), (2.0, 0.5))
_CHUNK_SIZE = 256
"""Users per update. With gensim's default, a small log gets only one update per pass."""


def fit_weights(matrix, topics, priors, passes):
    corpus = list(Sparse2Corpus(matrix, documents_columns=False))
    names = {n: str(n) for n in range(matrix.shape[1])}
    workers = max(1, len(os.sched_getaffinity(0)) - 1)  # As its manual advises.
    settings = {"passes": passes, "chunksize": _CHUNK_SIZE, "alpha": priors[0], "eta": priors[1]}
    return LdaMulticore(corpus, topics, names, workers, eval_every=None, random_state=0, **settings).inference(corpus)[
        0
    ]
