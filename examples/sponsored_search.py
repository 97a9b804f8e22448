"""Sponsored results in a shop's own search page, through the HTTP service. It needs only the standard library.

esplugin serve --prefix esplugin-demo    # in another terminal
python examples/sponsored_search.py      # then open http://127.0.0.1:8000/?q=coffee+grinder
"""

import hmac
import json
import os
import secrets
import string
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from urllib.request import Request, urlopen

SERVICE_URL = os.environ.get("SERVICE_URL", "http://127.0.0.1:8280")
HEADERS = {"content-type": "application/json", "authorization": f"Bearer {os.environ.get('ESPLUGIN_TOKEN', '')}"}
LINK_KEY = secrets.token_bytes(32)  # Signs click links, so that /click is not an open redirect.
PRODUCTS = ["Coffee grinder, steel", "Coffee filters", "Hiking tent"]


def call_service(path, **body):
    """Return the service's response, or None if the request fails: the shop works without ads."""
    try:
        with urlopen(Request(SERVICE_URL + path, json.dumps(body).encode(), HEADERS), timeout=2) as response:
            return json.load(response)
    except OSError:
        return None


def send_events(decision, action, ads):
    events = [{"decision": decision, "action": action, "ad": ad} for ad in ads]
    return call_service("/events", events=events) or call_service("/events", events=events)  # A retry is idempotent.


def sign_url(url):
    return hmac.new(LINK_KEY, url.encode(), "sha256").hexdigest()


def render_sponsored_result(decision, ad):
    link = urlencode({"decision": decision, "ad": ad["id"], "to": ad["url"], "signed": sign_url(ad["url"])})
    return f'<li>Sponsored: <a rel="sponsored" href="/click?{escape(link)}">{escape(ad["title"])}</a>'


class ShopHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        target = urlsplit(self.path)
        {"/": self.handle_search, "/click": self.handle_click}.get(target.path, self.handle_not_found)(
            dict(parse_qsl(target.query))
        )

    def handle_search(self, params):
        query = params.get("q", "")
        organic_results = [f"<li>{escape(name)}" for name in PRODUCTS if query.lower() in name.lower()]
        match_response = (query and call_service("/match", query=query, size=2)) or {"ads": []}
        ads = [ad for ad in match_response["ads"] if ad.get("url", "").startswith(("https://", "http://"))]
        results = "".join([render_sponsored_result(match_response["decision"], ad) for ad in ads] + organic_results)
        page = f'<!doctype html><form><input name="q" value="{escape(query)}"></form><ul>{results}</ul>'
        self.write_response(200, "content-type", "text/html; charset=utf-8", page.encode())
        if ads:
            send_events(match_response["decision"], "impression", [ad["id"] for ad in ads])

    def handle_click(self, params):
        if not hmac.compare_digest(sign_url(params.get("to", "")).encode(), params.get("signed", "").encode()):
            return self.handle_not_found(params)
        send_events(params.get("decision"), "click", [params.get("ad")])
        return self.write_response(302, "location", quote(params["to"], safe=string.punctuation))

    def handle_not_found(self, params):
        self.send_error(404)

    def write_response(self, status, header, value, body=b""):
        self.send_response(status)
        self.send_header(header, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8000"))), ShopHandler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
