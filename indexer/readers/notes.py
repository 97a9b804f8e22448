"""Collects the notes that tell the user which input was paused, skipped or ignored, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from indexer.domain.values import format_value

MAX_EXAMPLES = 3


class NoteCollector:
    """Counts notes by subject. Iteration yields one line per subject, with its count and some examples."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, subject: str, example: str = "", count: int = 1) -> None:
        """Count `count` occurrences of `subject`, which is a plural such as "Ads with no bid"."""
        self._counts[subject] += count
        if example and example not in (examples := self._examples[subject]):
            examples[:] = sorted([*examples, example])[: MAX_EXAMPLES + 1]

    def __iter__(self) -> Iterator[str]:
        for subject, count in sorted(self._counts.items()):
            examples = [*map(format_value, self._examples[subject][:MAX_EXAMPLES])]
            if len(self._examples[subject]) > MAX_EXAMPLES:
                examples.append("...")
            yield f"{subject}: {count:,}" + (f" ({', '.join(examples)})" if examples else "")
