"""Every link resolves, and every page is linked from the README."""

import re

import pytest

from tests.docs.manual import PAGES, ROOT, ManualPage

OTHER_PAGES = [ManualPage(name) for name in ("CHANGELOG.md", "examples/README.md", "training/README.md")]


def iter_links(page):
    """Yield the file and anchor of each relative link."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.prose):
        path, _, anchor = target.partition("#")
        yield ((ROOT / page.name).parent / path).resolve() if path else ROOT / page.name, anchor


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken_links = [
        f"{file}#{anchor}"
        for file, anchor in iter_links(page)
        if not file.exists() or (anchor and anchor not in ManualPage(str(file)).anchors)
    ]
    assert broken_links == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_referenced_paths_exist(page):
    paths = re.findall(
        r"`((?:benchmarks|docs|esplugin|examples|indexer|mappings|tests|training)/[\w./-]*)`", page.prose
    )
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_readme_links_to_every_page():
    readme, *other_pages = PAGES
    assert {ROOT / page.name for page in other_pages} - {file for file, _ in iter_links(readme)} == set()
