"""Rejects HTML on which the standard's tree construction algorithm takes quadratic time or memory.

At each tag a parser may search all the elements that are open, and copy every formatting element that was left open.
This module estimates an upper bound of both from the tags alone.
"""

import re
from collections import Counter
from collections.abc import Iterator

MAX_STEPS = 10**9
"""Takes a few seconds to parse."""
MAX_COPIES = 2 * 10**6
"""Takes under a gigabyte to parse."""

_MAX_UNCHECKED_TAGS = 2_500
_MAX_UNCHECKED_TAG_LENGTH = 60_000
"""Most pages are within both limits. They are cheap to parse, so their cost is not estimated."""
_MAX_UNCOUNTED_ATTRIBUTES_LENGTH = 1_000
_ATTRIBUTE_VALUE = r"""=\s*+(?:"[^"]*+"|'[^']*+')"""
_MARKUP = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/>]*+)((?:[^>=]++|{_ATTRIBUTE_VALUE}|=)*+)",
    re.DOTALL | re.IGNORECASE,
)
_VOID_TAGS = {"area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
_SVG_SHAPE_TAGS = {"circle", "line", "path", "polygon", "rect", "stop", "use"}
_IMPLICITLY_CLOSED_TAGS = _VOID_TAGS | _SVG_SHAPE_TAGS | {"a", "dd", "dt", "li", "p", "tbody", "td", "th", "tr"}
_FORMATTING_TAGS = {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
_STEPS_PER_LIST_LEVEL = 10
"""The text of a list is indented by its depth, which takes memory too."""
_MAX_IDENTICAL_ELEMENTS = 3
"""A parser tracks at most this many formatting elements with the same name and attributes."""

type Tag = tuple[bool, str, str]
"""Whether it is an end tag, its name, and its unparsed attributes."""


def validate_html_complexity(html: str) -> None:
    """Raise `ValueError` if parsing `html` would exceed `MAX_STEPS` or `MAX_COPIES`."""
    segments = html.split("<", _MAX_UNCHECKED_TAGS)
    if len(segments) <= _MAX_UNCHECKED_TAGS and max(map(len, segments)) <= _MAX_UNCHECKED_TAG_LENGTH:
        return
    tags = [(bool(slash), name.lower(), attributes) for _, slash, name, attributes in _MARKUP.findall(html) if name]
    if any(total > MAX_COPIES for total in _iter_copy_counts(tags)):
        raise ValueError("the page leaves too many formatting tags open, such as <b> and <font>; close them")
    if _count_steps(tags) > MAX_STEPS:
        raise ValueError("the page has tens of thousands of open tags, of options in a list, or of attributes in a tag")


def _count_steps(tags: list[Tag]) -> int:
    open_counts: Counter[str] = Counter()
    depth = steps = 0
    for is_end_tag, name, attributes in tags:
        if len(attributes) > _MAX_UNCOUNTED_ATTRIBUTES_LENGTH:
            steps += len(re.sub(_ATTRIBUTE_VALUE, " ", attributes).replace("/", " ").split()) ** 2
        if not is_end_tag and name not in _IMPLICITLY_CLOSED_TAGS:
            open_counts[name] += 1
            depth += 1
        elif is_end_tag and open_counts[name] and name != "option":  # Each option is compared with those before it.
            open_counts[name] -= 1
            depth -= 1 + (open_counts.pop("option", 0) if name == "select" else 0)
        steps += depth + _STEPS_PER_LIST_LEVEL * (open_counts["ul"] + open_counts["ol"])
    return steps


def _iter_copy_counts(tags: list[Tag]) -> Iterator[int]:
    """Yield the running total of copied formatting elements. Those opened in a table cell end with that cell."""
    tables: list[list[tuple[str, str]]] = [[]]
    total = 0
    for is_end_tag, name, attributes in tags:
        open_elements = tables[-1]
        total += len(open_elements)
        if name in _FORMATTING_TAGS and is_end_tag:
            if same_name := [element for element in open_elements if element[0] == name]:
                open_elements.remove(same_name[-1])
        elif name in _FORMATTING_TAGS and open_elements.count((name, attributes)) < _MAX_IDENTICAL_ELEMENTS:
            open_elements.append((name, attributes))
        elif name == "table" and not is_end_tag:
            tables.append([])
        elif name == "table" and len(tables) > 1:
            tables.pop()
        elif name in ("td", "th") and len(tables) > 1:
            open_elements.clear()
        yield total
