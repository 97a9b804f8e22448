import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import build_environment
from tests.support.service import TOKEN, ServiceClient

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_search_example_shows_ad_and_bills_click_once(shop_plugin, url):
    environment = os.environ | {"SERVICE_URL": url, "ESPLUGIN_TOKEN": TOKEN, "PORT": "0"}
    with subprocess.Popen(
        [sys.executable, EXAMPLES / "sponsored_search.py"], env=environment, stdout=subprocess.PIPE
    ) as process:
        try:
            visitor = ServiceClient(process.stdout.readline().decode().strip())
            page = visitor.send("GET", "/?q=hiking+tent").data.decode()
            assert page.index("Light hiking tent") < page.index("<li>Hiking tent")
            link = html.unescape(re.search('href="(.*?)"', page)[1])
            for _ in range(2):
                assert visitor.send("GET", link).headers["location"] == "https://acme.example/tent"
            assert visitor.send("GET", link.replace("acme.example", "other.example")).status == 404
            assert b"<script>" not in visitor.send("GET", "/?q=%3Cscript%3E+kettle").data
        finally:
            process.terminate()
    [row] = shop_plugin.report()
    price = shop_plugin.match(query="hiking tent", size=2).ads[0].second_price
    assert (row.advertiser, row.impressions, row.clicks, row.spend) == ("Acme", 1, 1, price)


@pytest.mark.skipif(not shutil.which("node"), reason="The example needs Node.js.")
def test_blog_example_renders_matched_ads(shop_plugin):
    def render_slot(page):
        command = ["node", EXAMPLES / "blog_slot.mjs", page]
        return subprocess.run(
            command, env=build_environment(shop_plugin), capture_output=True, text=True, check=True
        ).stdout

    titles = [ad.title for ad in shop_plugin.match(page="espresso", size=2).ads]
    assert re.findall("<a .*?>(.*?)</a>", render_slot("espresso")) == titles != []
    assert '<a rel="sponsored">&#60;script&#62;' in render_slot("tea")
    assert render_slot("no/such?page") == "\n"
