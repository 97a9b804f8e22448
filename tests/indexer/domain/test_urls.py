import random

import pytest

from indexer.domain.urls import canonicalize_url


@pytest.mark.parametrize(
    ("url", "canonical"),
    [
        (" HTTPS://Blog.Example:443#top", "https://blog.example/"),
        ("http://a.example:80/Tea/?utm_source=x&page=2&gclid=1&gclid_2=3", "http://a.example/Tea/?page=2&gclid_2=3"),
        ("http://ann:secret@a.example:443/", "http://a.example:443/"),
        ("https://a.example/thé vert", "https://a.example/th%C3%A9%20vert"),
        ("https://a.example/th%c3%a9%2f", "https://a.example/th%C3%A9%2F"),
        ("https://a.example/a/./b/../.c/..", "https://a.example/a/"),
        ("https://a.example/../a:b/.well-known", "https://a.example/a:b/.well-known"),
        ("Cora:1#a", "Cora:1#a"),
        ("http://[broken", "http://[broken"),
    ],
)
def test_canonicalize_url_returns_idempotent_form(url, canonical):
    assert canonicalize_url(url) == canonical == canonicalize_url(canonical)


def test_canonicalize_url_ignores_fragment():
    rng = random.Random(0)
    hosts = ["a.example", "A.example", "a.example:80", "a.example:443", "a.example:8080", "ann@a.example"]
    path_tokens = ["/", "/", "/", "a", "B", "7", ".", "..", "~", "_", "-", "é", " b", "%2f", "?", "?utm_id=1"]
    for _ in range(5000):
        path = "".join(rng.choices(path_tokens, k=rng.randrange(6)))
        url = f"{rng.choice(['http', 'https', 'HTTP'])}://{rng.choice(hosts)}{path}"
        assert canonicalize_url(url) == canonicalize_url(f"{url}#top"), url
