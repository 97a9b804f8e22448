import pytest

from indexer.domain.records import Page
from indexer.readers import Reject, parse_html_page, read_entries


def repeat_template(template, count):
    return "".join(template.format(number) for number in range(count))


ABOVE_LIMITS = {
    "open blocks": ("<div>x" * 50_000, "open tags"),
    "blocks closed only at the end": ("<div>" * 50_000 + "</div>" * 50_000, "open tags"),
    "closed only in comments": ("<div><!-- </div> -->" * 50_000, "open tags"),
    "closed only in values": ('<div title="></div>">' * 50_000, "open tags"),
    "lists in lists": ("<UL><LI>x" * 12_000, "open tags"),
    "options": ("<select>" + "<option>x</option>" * 50_000, "options"),
    "attributes": ("<p " + repeat_template("a{}=1 ", 40_000) + ">", "attributes"),
    "formatting copied into each paragraph": (
        "<p>" + repeat_template("<b id={}>", 1_000) + "<p>x" * 5_000,
        "formatting",
    ),
}
WITHIN_LIMITS = {
    "open paragraphs and fonts": "<p><font size=2>word " * 5_000,
    "a font left open in each cell": "<table>" + repeat_template("<tr><td><font color={}>word ", 5_000),
    "closed formatting": repeat_template("<p><b id={}>word</b> ", 5_000),
    "many short lists": ("<select>" + "<option></option>" * 50 + "</select><p>" + "word " * 5) * 1_000,
    "a long value": '<svg><path d="' + "1 " * 100_000 + '"/></svg>' + "<p>word " * 5_000,
    "tags in a script": "<script>" + "'<div>'," * 100_000 + "</script>" + "<p>word " * 5_000,
}


@pytest.mark.parametrize("name", ABOVE_LIMITS)
def test_page_above_complexity_limit_is_rejected(name, save_file):
    html, reason = ABOVE_LIMITS[name]
    [entry] = read_entries(Page, save_file("site/page.html", html).parent)
    assert isinstance(entry, Reject)
    assert "page.html" in str(entry.location)
    assert reason in entry.reason


@pytest.mark.parametrize("name", WITHIN_LIMITS)
def test_long_or_malformed_page_within_limits_is_read(name):
    assert parse_html_page(WITHIN_LIMITS[name]).text.count("word") == 5_000
