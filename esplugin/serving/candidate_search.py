"""Decides which searches an auction needs. It does no I/O: the caller sends each search and passes its hits back.

The engine rescores only a window of ads, and ads that a cap would exclude can fill that window. The search then
continues without their groups. Which ads are examined depends on the hits alone, and never on the number of positions
requested, so a smaller request gets the first winners of a larger one, at the same prices. For the same reason a
position is final as soon as the examined hits determine it.

A page's request starts with its stored candidates. If they leave positions open, it continues with a full search.
"""

from collections import Counter
from collections.abc import Collection

from esplugin.serving.auction import Award, Candidate, CapCounter, Group, allocate_positions, rank_candidates
from esplugin.serving.options import MatchOptions
from indexer.domain.template_params import SkipParams, TemplateParams
from indexer.domain.types import Json
from indexer.storage.template_defaults import get_default

EXTRA_HIT_COUNT = 3
"""Fetched beyond the requested size: one sets the last price, and the others reveal a group that exceeds its cap."""
_INITIAL_DEPTH = 3 + EXTRA_HIT_COUNT
"""The number of hits that are examined first: enough for the default size."""
_MAX_SHALLOW_SKIPS = 2
"""After this many short searches without a capped group, one search of the whole window is cheaper."""
_MAX_WINDOW_SKIPS = 4
"""Bounds the searches of a whole window that precede the first final position."""
_DOMINANT_GROUP_FRACTION = 0.1
"""A group whose surplus ads take this fraction of the window is skipped even if every position has a runner-up."""


class CandidateSearch:
    """The searches of one request. Send `params` and call `add_hits`, until `is_complete`."""

    def __init__(self, request_params: TemplateParams, options: MatchOptions) -> None:
        self.awards: list[Award] = []
        """The positions that are final."""
        self.candidates: dict[str, Candidate] = {}
        """The ads that were examined, by id."""
        self.skips: list[SkipParams | None] = [None]
        """The `skip` parameter of each window that was searched."""
        self.is_complete = False
        if request_params.candidate_keys and (request_params.filters or options.window):
            request_params = request_params.replace(search=True)
        self._request_params, self._options = request_params, options
        self._window = options.get_window_size(request_params)
        self._depth = min(_INITIAL_DEPTH, self._window)
        self._skipped_groups: set[Group] = set()
        self._fetch_size = self._get_fetch_size()

    @property
    def params(self) -> TemplateParams:
        """The template parameters of the next search."""
        return self._request_params.replace(skip=self.skips[-1], size=self._fetch_size)

    def add_hits(self, hits: list[Json]) -> None:
        """Process the result of `params`. Either the search is then complete, or `params` has changed."""
        fetched = [Candidate.from_hit(hit) for hit in hits]
        skip_count = len(self.skips)
        while not self.is_complete and len(self.skips) == skip_count:
            if len(fetched) == self._fetch_size < self._depth:
                self._fetch_size = self._window
                return
            examined = fetched[: self._depth]
            self.candidates |= {candidate.id: candidate for candidate in examined}
            if len(examined) < self._depth:
                self._finalize_all()
            elif self._depth < self._window:
                self._examine_top_hits(examined)
            else:
                self._examine_window(examined)

    def _examine_top_hits(self, examined: list[Candidate]) -> None:
        bound = examined[-1].score  # No ad of the window that is not yet examined scores more.
        surplus_counts, tied_groups = self._find_surplus(examined)
        if not surplus_counts:
            if bound == 0:
                self._finalize_all()
            elif not self._finalize_above(bound):
                self._depth = self._get_next_depth(self._depth)
        elif len(self.skips) > _MAX_SHALLOW_SKIPS or (bound > 0 and tied_groups):
            self._depth = self._window
        else:
            self._skip_groups(surplus_counts)

    def _examine_window(self, examined: list[Candidate]) -> None:
        surplus_counts, _ = self._find_surplus(examined)
        min_count = _DOMINANT_GROUP_FRACTION * self._window
        dominant_groups = [group for group, count in surplus_counts.items() if count >= min_count]
        if dominant_groups and len(self.skips) <= _MAX_SHALLOW_SKIPS + _MAX_WINDOW_SKIPS:
            self._skip_groups(dominant_groups)
        elif not surplus_counts:
            self._finalize_all()
        elif not self._finalize_above(0):
            self._skip_groups(surplus_counts)

    def _find_surplus(self, examined: list[Candidate]) -> tuple[Counter[Group], set[Group]]:
        """Return how many of the `examined` ads of each group can neither win nor set a price.

        Also return those of the groups whose best ads tie with the last hit, so that an ad with a lower id may follow.
        An ad under the floor is not counted: when nothing is relevant, searching on would only add latency.
        """
        caps, reserve = CapCounter(self._options.per_advertiser), self._options.reserve_price
        examined_ids = {candidate.id for candidate in examined}
        surplus_counts: Counter[Group] = Counter()
        tied_keys: set[str | None] = set()
        for candidate in rank_candidates(self.candidates.values()):
            if candidate.score == 0 and candidate.bid >= reserve:
                continue
            if group := caps.get_capped_group(candidate):
                if candidate.id in examined_ids:
                    surplus_counts[group] += 1
                continue
            caps.add(candidate)
            if candidate.score == examined[-1].score:
                tied_keys |= {candidate.advertiser, candidate.family}
        return surplus_counts, {group for group in surplus_counts if group.key in tied_keys}

    def _finalize_above(self, bound: float) -> bool:
        """Make final the leading positions that no ad with at most this score can change. Return `is_complete`."""
        for award in allocate_positions(self.candidates.values(), self._options, self.awards)[len(self.awards) :]:
            if not award.is_final_above(bound):
                break
            self.awards.append(award)
        self.is_complete = len(self.awards) == self._options.size
        return self.is_complete

    def _finalize_all(self) -> None:
        self.awards = allocate_positions(self.candidates.values(), self._options, self.awards)
        if len(self.awards) < self._options.size and self._may_have_other_ads():
            self._request_params = self._request_params.replace(search=True)
            self.skips.append(self.skips[-1])
            self._fetch_size = self._get_fetch_size()
        else:
            self.is_complete = True

    def _may_have_other_ads(self) -> bool:
        """Return whether only a page's stored candidates were searched, and other ads may be over the floor."""
        params = self._request_params
        if self._options.ranker != "hybrid" or not params.candidate_keys or params.search or params.thin:
            return False
        if params.sensitive and not params.topic_only:
            return False
        floor = get_default("page-floor") if params.floor is None else params.floor
        return floor <= (params.cutoff or 0) or not self.candidates

    def _skip_groups(self, groups: Collection[Group]) -> None:
        if self._skipped_groups.issuperset(groups):  # The index changed between two searches.
            self._finalize_all()
            return
        self._skipped_groups.update(groups)
        families = sorted(group.key for group in self._skipped_groups if group.is_family)
        advertisers = sorted(group.key for group in self._skipped_groups if not group.is_family)
        self.skips.append(SkipParams(families, advertisers))
        self._fetch_size = self._get_fetch_size()

    def _get_fetch_size(self) -> int:
        """Return the first depth that is likely to determine every position, so that one search serves all before."""
        depth = self._depth
        while depth < min(self._options.size + EXTRA_HIT_COUNT, self._window):
            depth = self._get_next_depth(depth)
        return depth

    def _get_next_depth(self, depth: int) -> int:
        return min(depth + depth // 3, self._window)
