import gzip
import json

import pytest

from indexer.domain.errors import InputError
from indexer.domain.records import Link, Page
from indexer.readers import get_size_bytes, parse_html_page, read_entries

POST = """<html><head><meta charset="windows-1252"><title> Brewing
thé </title><link rel="canonical" href="https://blog.example/2024/tea"><meta name="Author" content="Ann"></head><body>
<nav><a href="/"><img alt="Home"></a> <a href="#top">Top</a> <a href="mailto:ann@blog.example">Mail</a></nav>
<article><p>Warm the pot first, and then pour the water over the leaves and wait for a full three minutes. Any
<a href="../pots#clay">clay <b>pot</b></a> will do for this.</p><script>track()</script></article>
<footer>All rights reserved</footer></body></html>"""


def test_page_has_main_text_and_metadata():
    page = parse_html_page(POST)
    assert (page.id, page.url) == ("https://blog.example/2024/tea",) * 2
    assert (page.title, page.author) == ("Brewing thé", "Ann")
    assert (page.text[:12], page.text[-26:]) == ("Warm the pot", "clay pot will do for this.")
    context = (
        "and then pour the water over the leaves and wait for a full three minutes. Any clay pot will do for this."
    )
    assert page.links == (Link("https://blog.example/", "Home"), Link("https://blog.example/pots", "clay pot", context))


@pytest.mark.parametrize(
    ("html", "context"),
    [
        ('<p>See <b><a href="a">this</a></b> for <i>green</i><br>tea<!-- no --></p>', "See this for green tea"),
        ('<p>Before</p><a href="a">this</a> and <a href="b">that</a> too<p>After</p>', "this and too"),
        ('<ul><li>Menu<li><a href="a">this</a><li>More</ul>', ""),
    ],
)
def test_link_context_is_surrounding_inline_text(html, context):
    assert parse_html_page(html).links[0].context == context


def test_row_may_provide_link_context(load_records):
    row = {"url": "https://a.example/", "links": [{"url": "b", "anchor": "here", "context": "tea is here"}]}
    assert load_records("pages.jsonl", json.dumps(row), Page)[0].links == (
        Link("https://a.example/b", "here", "tea is here"),
    )


def test_links_resolve_against_base_element():
    page = parse_html_page('<base href="/shop/"><a href="tea">Tea</a>', url="https://a.example/x/y")
    assert page.links == (Link("https://a.example/shop/tea", "Tea"),)


def test_markup_without_layout_keeps_link_lists():
    items = "".join(f'<li><a href="{number}">Lecture {number}</a>' for number in range(20))
    assert "Lecture 19" in parse_html_page(f"<p>Notes for the course.</p><ul>{items}</ul>").text


def test_many_links_and_unclosed_tags_are_read():
    page = parse_html_page("".join(f'<div class="x"><a href="/{number}">w</a>' for number in range(20_000)))
    assert len(page.links) == len(page.text.split()) == 20_000


def test_directory_is_read_in_order_with_paths_as_ids(save_file, tmp_path):
    save_file("a.HTM", POST.encode("cp1252"))
    save_file("b/c.html.gz", gzip.compress('<title>Thé vert, très léger</title><a href="../a.HTM">Up</a>'.encode()))
    save_file("b/d.html.gz", gzip.compress(POST.encode())[:40])
    for ignored in ("a_files/frame.html", ".cache/e.html", "._a.html", "logo.png"):
        save_file(ignored, POST)
    byte_counts = []
    first, second, reject = read_entries(Page, tmp_path, on_progress=byte_counts.append)
    assert (first.record.id, first.record.title) == ("a.HTM", "Brewing thé")
    assert second.record == Page(
        id="b/c.html.gz", title="Thé vert, très léger", text="Up", links=(Link("a.HTM", "Up"),)
    )
    assert "truncated" in reject.reason
    assert sum(byte_counts) == get_size_bytes(tmp_path)


def test_single_file_can_map_url_to_id(load_records):
    assert load_records("post.html", POST, Page)[0].id == "post.html"
    assert load_records("post.html", POST, Page, renames={"id": "url"})[0].id == "https://blog.example/2024/tea"


def test_empty_directory_and_missing_file_are_rejected(tmp_path):
    for path, message in {tmp_path: "holds no .html", tmp_path / "gone.html": "No such file"}.items():
        with pytest.raises(InputError, match=message):
            list(read_entries(Page, path))


def test_html_fills_only_missing_fields(load_records):
    row = {"url": "https://mirror.example/a/b", "title": "Mine", "html": POST, "links": ["c", {"href": "x:1"}]}
    [page] = load_records("pages.jsonl", json.dumps(row), Page)
    assert (page.id, page.title, page.author, page.text[:4]) == (row["url"], "Mine", "Ann", "Warm")
    assert page.links == (Link("https://mirror.example/a/c"), Link("x:1"))


def test_page_requires_only_id_or_url(load_records):
    assert load_records("pages.csv", "id,url,links\n1,,a;b; c|d\n,,e\n", Page) == [
        Page(id="1", links=(Link("a;b"), Link("c"), Link("d"))),
        (3, "id or url is missing or empty"),
    ]
