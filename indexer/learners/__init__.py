"""Jobs that fit a model to logs and publish it. Each implements `indexer.indexing.learners.Learner`."""

from indexer.indexing.learners import Learners
from indexer.learners.categories import CategoryLearner
from indexer.learners.segments import SegmentLearner
from indexer.learners.spelling import SpellingLearner

LEARNERS: Learners = (SpellingLearner(), CategoryLearner(), SegmentLearner())
