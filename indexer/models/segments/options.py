"""The options of segment learning. `--help` imports this module, so it must import nothing slow."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal, TypedDict, get_args

from indexer.domain.errors import InputError

Method = Literal["spectral", "lda", "lda-users", "gensim", "kmeans"]
Refinement = Literal["auto", "fixed", "top-up", "none"]
METHODS: tuple[Method, ...] = get_args(Method)
INSTALLED_METHODS = tuple(method for method in METHODS if method != "gensim" or find_spec("gensim"))
REFINEMENTS: tuple[Refinement, ...] = get_args(Refinement)

MAX_SEGMENTS = 200
"""Each segment adds a byte to every ad, and a step to the scoring script."""
MIN_USER_COUNT = 5
"""The privacy threshold: nothing is learned, stored or shown about a query, word or item that fewer users share."""


class TuningOptions(TypedDict, total=False):
    """The keyword arguments that apply to every method. `Options` describes them."""

    segments: int
    refine: Refinement
    threshold: float
    min_size: int
    seed: int


@dataclass(frozen=True, kw_only=True)
class Options:
    """Validated options: an invalid value raises `InputError`. The field names are stored in the index's `_meta`."""

    segments: int = 60
    """The maximum segment count. A log with few users or few distinct interests yields fewer."""
    method: Method = "spectral"
    refine: Refinement = "auto"
    threshold: float = 0.1
    """The minimum weight at which the `fixed` refinement tags a user."""
    min_size: int = 20
    """The minimum user count of a segment."""
    seed: int = 0

    def __post_init__(self) -> None:
        constraints = {
            "segments": (f"from 2 to {MAX_SEGMENTS}", 2 <= self.segments <= MAX_SEGMENTS),
            "method": (f"one of {', '.join(METHODS)}", self.method in METHODS),
            "refine": (f"one of {', '.join(REFINEMENTS)}", self.refine in REFINEMENTS),
            "threshold": ("greater than 0 and at most 1", 0 < self.threshold <= 1),
            "min_size": (
                f"at least {MIN_USER_COUNT}, so that no user is identifiable",
                self.min_size >= MIN_USER_COUNT,
            ),
            "seed": (f"from 0 to {2**32 - 1}", 0 <= self.seed < 2**32),
        }
        for name, (constraint, is_satisfied) in constraints.items():
            if not is_satisfied:
                raise InputError(f"{name} must be {constraint}, got {getattr(self, name)!r}.")
