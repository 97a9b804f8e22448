"""The result of learning segments."""

import msgspec


class SegmentsResult(msgspec.Struct, frozen=True):
    """The result of learning segments. `users`, `robots` and `segments` are counts."""

    users: int
    robots: int
    """Users with too many events to learn from. They are assigned to segments like any other."""
    segments: int
    new: tuple[str, ...]
    retired: tuple[str, ...]
    """Ids that no segment has any more. An ad that targets only these is never served."""

    def __str__(self) -> str:
        robots = f" Robots, placed but not learned from: {self.robots:,}."
        retired = f" Retired {', '.join(self.retired)}: an ad that is restricted to these alone now reaches nobody."
        summary = f"Placed {self.users:,} users in {self.segments} segments ({len(self.new)} new)."
        return summary + (robots if self.robots else "") + (retired if self.retired else "")
