"""Extracts pages from HTML: an `html` field, a saved file, or a directory of files."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import msgspec

from indexer.domain.errors import InputError
from indexer.domain.limits import LINK_CONTEXT_CHARACTERS, MAX_LABEL_BYTES, MAX_PAGE_LENGTH
from indexer.domain.progress import ProgressCallback
from indexer.domain.records import Link, Page
from indexer.domain.urls import is_web_url, resolve_url
from indexer.domain.values import sanitize_text
from indexer.readers.fields.lists import MAX_LINKS
from indexer.readers.formats.files import get_display_name, get_format_suffix, read_chunks
from indexer.readers.pages.html_limits import validate_html_complexity
from indexer.readers.rows import Reject, Row, SourceLocation, raise_if_rejected

if TYPE_CHECKING:
    from resiliparse.parse.html import ElementNode, HTMLTree

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
# Markup with none of these has no menus to strip, and looking for its main text would only drop its lists of links.
_LAYOUT_SELECTOR = "nav, header, footer, aside, main, article, [role], div[id], div[class]"
_TOO_DEEP_SELECTOR = ">".join("*" * 256)  # Finding the main text takes time quadratic in the depth.
_MAX_CONTEXT_NODES = 6  # Looking further would be quadratic in a page of links with no words between them.
_INLINE_TAGS = frozenset({"b", "strong", "i", "em", "u", "span", "font", "code", "tt", "cite", "small", "mark", "br"})
_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)


def parse_html_page(html: str, *, id: str = "", url: str | None = None) -> Page:
    """Return the main text, title, author and links of `html`. Raise `ValueError` if it is too complex to parse.

    `url` defaults to the canonical URL. Links are resolved against it, or else against `id`, a saved page's path.
    """
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    validate_html_complexity(html)
    tree = HTMLTree.parse(sanitize_text(html))
    url = url or _get_canonical_url(tree)
    extract = partial(extract_plain_text, tree, list_bullets=False, alt_texts=False)
    is_shallow = _select_element(tree, _TOO_DEEP_SELECTOR) is None
    text = extract(main_content=is_shallow and _select_element(tree, _LAYOUT_SELECTOR) is not None) or extract()
    return Page(
        id=id or url or "",
        url=url,
        title=_normalize_line(tree.title) or _get_attribute(tree, 'meta[property="og:title"]') or _get_text(tree, "h1"),
        text=sanitize_text(text).strip(),
        author=_get_attribute(tree, "meta[name=author i]") or _get_text(tree, "a[rel~=author]") or None,
        links=_extract_links(tree, resolve_url(url or id, _get_attribute(tree, "base[href]", "href")), is_shallow),
    )


def iter_html_files(directory: Path) -> Iterator[Path]:
    """Yield the HTML files under `directory` in sorted order, except hidden ones and browsers' `NAME_files` assets."""

    def raise_input_error(error: OSError) -> NoReturn:
        raise InputError(f"{error.filename}: can't be read: {error.strerror}")

    for parent, subdirectories, files in os.walk(directory, onerror=raise_input_error):
        pages = [
            Path(parent, name)
            for name in sorted(files)
            if name[0] != "." and get_format_suffix(Path(name)) in HTML_SUFFIXES
        ]
        assets = {f"{page.stem}_files" for page in pages}
        subdirectories[:] = sorted(name for name in subdirectories if name[0] != "." and name not in assets)
        yield from pages


def read_saved_pages(source: Path, on_progress: ProgressCallback | None) -> Iterator[Row | Reject]:
    """Yield a row for each HTML file at `source`.

    An unreadable file is a `Reject` in a directory, and an `InputError` if it is `source` itself.
    """
    if not source.is_dir():
        yield raise_if_rejected(_read_page(source, source.parent, on_progress))
    elif any(iter_html_files(source)):
        yield from (_read_page(path, source, on_progress) for path in iter_html_files(source))
    else:
        raise InputError(f"{get_display_name(source)}: the directory holds no .html or .htm files")


def _read_page(path: Path, directory: Path, on_progress: ProgressCallback | None) -> Row | Reject:
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding

    location, id = SourceLocation(get_display_name(path)), sanitize_text(path.relative_to(directory).as_posix())
    content = bytearray()
    try:
        for chunk in read_chunks(path, on_progress):
            content += chunk
            if len(content) > MAX_PAGE_LENGTH:
                raise ValueError(f"the page is larger than {MAX_PAGE_LENGTH:,} bytes")
        data = bytes(content)
        html = bytes_to_str(data, detect_encoding(data, from_html_meta=True) or "utf-8")
        return Row(location, msgspec.to_builtins(parse_html_page(html, id=id)))
    except ValueError as error:
        return Reject(location, str(error), {"id": id})


def _get_canonical_url(tree: HTMLTree) -> str | None:
    declared = _get_attribute(tree, "link[rel~=canonical i]", "href"), _get_attribute(tree, 'meta[property="og:url"]')
    return next(filter(is_web_url, declared), None)


def _extract_links(tree: HTMLTree, base: str, is_shallow: bool) -> tuple[Link, ...]:
    """Unless `is_shallow`, use only each link's first text node: an unclosed element contains the rest of the page."""
    links: dict[tuple[str, str], Link] = {}
    # Iterating over the node list itself takes quadratic time; a slice of it doesn't.
    for element in tree.document.query_selector_all("a[href], area[href]")[:MAX_LINKS] if tree.document else ():
        target = (element.getattr("href") or "").partition("#")[0].strip()
        if target and not _OTHER_SCHEME.match(target):
            url = sanitize_text(resolve_url(base, target)).strip()
            if url and len(url.encode()) <= MAX_LABEL_BYTES:
                anchor = _get_anchor_text(element) if is_shallow else _get_leading_text(element)
                if (url, anchor) not in links:
                    links[url, anchor] = Link(url, anchor, _extract_context(element, anchor) if is_shallow else "")
    return tuple(links.values())


def _get_anchor_text(link: ElementNode) -> str:
    return _normalize_line(link.text) or (
        _normalize_line(image.getattr("alt")) if (image := link.query_selector("img[alt]")) else ""
    )


def _get_leading_text(link: Any) -> str:
    first = link.first_child
    return _normalize_line(first.text) if first is not None and getattr(first, "tag", "#text") == "#text" else ""


def _extract_context(link: ElementNode, anchor: str) -> str:
    """Return `anchor` with the inline text on both sides, or "" if there is none, as in a menu."""
    left, right = link.prev, link.next
    if left is None and right is None and (wrapper := link.parent) is not None and wrapper.tag in _INLINE_TAGS:
        left, right = wrapper.prev, wrapper.next
    before, after = "".join(reversed(_collect_inline_text(left, "prev"))), "".join(_collect_inline_text(right, "next"))
    if not before.strip() and not after.strip():
        return ""
    # Drop the word that the length limit splits.
    before = before if len(before) <= LINK_CONTEXT_CHARACTERS else before[-LINK_CONTEXT_CHARACTERS:].partition(" ")[2]
    after = after if len(after) <= LINK_CONTEXT_CHARACTERS else after[:LINK_CONTEXT_CHARACTERS].rpartition(" ")[0]
    return _normalize_line(f"{before} {anchor} {after}")


def _collect_inline_text(node: Any, side: Literal["prev", "next"]) -> list[str]:
    """Return the inline texts from `node` towards `side`, up to a block element or the length limit."""
    texts, size = [], 0
    for step in range(_MAX_CONTEXT_NODES):
        if size > LINK_CONTEXT_CHARACTERS or (node := getattr(node, side) if step else node) is None:
            break
        if (tag := getattr(node, "tag", "#text")) == "#text" or tag in _INLINE_TAGS:
            texts.append(text := " " if tag == "br" else node.text)
            size += len(text.strip())
        elif tag != "a":
            break
    return texts


def _select_element(tree: HTMLTree, selector: str) -> ElementNode | None:
    return tree.document.query_selector(selector) if tree.document else None


def _get_attribute(tree: HTMLTree, selector: str, name: str = "content") -> str:
    element = _select_element(tree, selector)
    return _normalize_line(element.getattr(name)) if element else ""


def _get_text(tree: HTMLTree, selector: str) -> str:
    element = _select_element(tree, selector)
    return _normalize_line(element.text) if element else ""


def _normalize_line(text: str | None) -> str:
    """Return `text` as one truncated line: an unclosed tag may contain the rest of the page, which is still valid."""
    return " ".join(sanitize_text(text or "").split())[: MAX_LABEL_BYTES // 4].rstrip()
