"""A generalised second-price auction (Edelman et al., 2007) with caps per family and advertiser. It does no I/O."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgspec

from esplugin.serving.decision import MatchedAd
from esplugin.serving.options import MatchOptions
from indexer.domain.normalization import build_family_key, normalize_advertiser


class Candidate(msgspec.Struct, frozen=True):
    """An eligible ad with the engine's score. A score of 0 means that it is under the floor or the reserve."""

    id: str
    score: float
    bid: float
    keyword: str | None
    advertiser: str | None
    """The normalized key, as it is indexed."""
    family: str | None
    """The family key, as it is indexed."""
    source: dict[str, Any]

    @classmethod
    def from_hit(cls, hit: dict[str, Any]) -> Self:
        """Build a candidate from a hit of the search template."""
        source, rule = hit["_source"], get_inner_hit_fields(hit, "keyword")
        keyword, bid = rule.get("keyword_rules.written"), rule.get("keyword_rules.bid", source.get("bid", 1.0))
        advertiser = source.get("advertiser")
        family = build_family_key(advertiser, source.get("family"))
        advertiser_key = advertiser and normalize_advertiser(advertiser)
        return cls(hit["_id"], hit["_score"], bid, keyword, advertiser_key, family, source)

    @property
    def owner(self) -> tuple[str | None, ...]:
        """A value that is equal for ads known to have the same advertiser."""
        return (self.advertiser,) if self.advertiser else (None, self.family) if self.family else (None, None, self.id)

    @property
    def relevance(self) -> float:
        """The score without the bid."""
        return min(1.0, self.score / self.bid)


class Group(msgspec.Struct, frozen=True):
    """A family or an advertiser, by its key."""

    is_family: bool
    key: str


class CapCounter:
    """Counts the ads of each family and advertiser, to find those over a cap."""

    def __init__(self, per_advertiser: int) -> None:
        self._per_advertiser = per_advertiser
        self._families: set[str | None] = set()
        self._advertiser_counts: Counter[str | None] = Counter()

    def add(self, candidate: Candidate) -> None:
        """Count `candidate` toward the caps of its family and its advertiser."""
        self._families.add(candidate.family)
        self._advertiser_counts[candidate.advertiser] += 1

    def get_capped_group(self, candidate: Candidate) -> Group | None:
        """Return the group whose cap excludes `candidate`, or None. The advertiser takes precedence."""
        if candidate.advertiser and self._advertiser_counts[candidate.advertiser] >= self._per_advertiser:
            return Group(False, candidate.advertiser)
        if candidate.family and candidate.family in self._families:
            return Group(True, candidate.family)
        return None


class Award(msgspec.Struct, frozen=True):
    """The result for one position."""

    winner: Candidate
    runner_up: Candidate | None
    """The best ad of another advertiser that could take the position. It sets the price."""

    def is_final_above(self, bound: float) -> bool:
        """Return whether no further ad with a score of at most `bound` could change the winner or the price."""
        return self.winner.score > bound and self.runner_up is not None and self.runner_up.score >= bound


def rank_candidates(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return `candidates` by descending score. Ties go to the lower id."""
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.id))


def allocate_positions(
    candidates: Iterable[Candidate], options: MatchOptions, final_awards: Sequence[Award] = ()
) -> list[Award]:
    """Return the awards of up to `options.size` positions: `final_awards`, then the best of the other `candidates`."""
    awards, caps = list(final_awards), CapCounter(options.per_advertiser)
    for award in awards:
        caps.add(award.winner)
    winner_ids = {award.winner.id for award in awards}
    ranked = rank_candidates(
        candidate for candidate in candidates if candidate.score > 0 and candidate.id not in winner_ids
    )
    for index, winner in enumerate(ranked):
        if len(awards) == options.size:
            break
        if not caps.get_capped_group(winner):
            owner = winner.owner
            others = (other for other in ranked[index + 1 :] if other.owner != owner)
            awards.append(Award(winner, next((other for other in others if not caps.get_capped_group(other)), None)))
            caps.add(winner)
    return awards


def build_matched_ad(award: Award, reserve: float) -> MatchedAd:
    """Return the winner of `award` with its second price, which lies between `reserve` and its bid."""
    winner, runner_up = award.winner, award.runner_up
    price = min(winner.bid, round_score(max(reserve, runner_up.score / winner.relevance if runner_up else 0)))
    result = {"id": winner.id, "score": winner.score, "bid": winner.bid, "keyword": winner.keyword}
    return msgspec.convert(
        winner.source | result | {"relevance": round_score(winner.relevance), "second_price": price}, MatchedAd
    )


def get_inner_hit_fields(hit: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the fields of the first inner hit called `name`, or an empty dict if `hit` has none."""
    inner_hits = hit.get("inner_hits", {}).get(name, {}).get("hits", {}).get("hits")
    return {field: values[0] for field, values in inner_hits[0]["fields"].items()} if inner_hits else {}


def round_score(number: float) -> float:
    """Round `number` to six significant digits, the precision of the engine's scores."""
    return float(f"{number:.6g}")
