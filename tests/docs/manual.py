"""Parses the pages of the manual: fenced blocks, tables and headings."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).parents[2]

_FENCE_PATTERN = re.compile(r"^( *)```(\w*)\n(.*?)^\1```\n", re.MULTILINE | re.DOTALL)
_OUTPUT_PATTERN = re.compile(r"\s*```text\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class CodeBlock:
    """A fenced code block, and the line on which it starts."""

    line: int
    language: str
    code: str
    expected_output: str | None
    """The `text` block that immediately follows it, which is a suffix of its output."""


@dataclass(frozen=True)
class ManualPage:
    """A Markdown file. `name` is its path, relative to the repository."""

    name: str

    @cached_property
    def text(self):
        return (ROOT / self.name).read_text(encoding="utf-8")

    @cached_property
    def prose(self):
        return _FENCE_PATTERN.sub("", self.text)

    @cached_property
    def blocks(self):
        blocks, offset = [], 0
        while fence := _FENCE_PATTERN.search(self.text, offset):
            output = _OUTPUT_PATTERN.match(self.text, fence.end())
            blocks.append(
                CodeBlock(self.text.count("\n", 0, fence.start()) + 1, fence[2], fence[3], output and output[1])
            )
            offset = (output or fence).end()
        return blocks

    @cached_property
    def anchors(self):
        """The anchors that GitHub generates for the headings."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def get_rows(self, first_heading):
        """Return the cells of each row of the tables whose first column is headed `first_heading`."""
        tables = re.findall(rf"^\| {re.escape(first_heading)} \|.*\n.*\n((?:\|.*\n)+)", self.prose, re.MULTILINE)
        lines = "".join(tables).splitlines()
        return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]

    def get_names(self, first_heading):
        """Return the code spans in the first column of the tables that `get_rows` selects."""
        return {name for row in self.get_rows(first_heading) for name in find_code_spans(row[0])}


def find_code_spans(text):
    """Return the inline code spans of `text`, with whitespace normalized."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


PAGES = [ManualPage("README.md"), *(ManualPage(f"docs/{file.name}") for file in sorted(ROOT.glob("docs/*.md")))]
