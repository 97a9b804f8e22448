import pytest

from esplugin import Plugin
from tests.support.service import TOKEN, ServiceClient, run_service

ADS = [
    {"id": "mill", "title": "Burr coffee grinder", "advertiser": "Acme", "bid": 2, "margin": "high"},
    {"id": "hand", "title": "Hand coffee grinder", "advertiser": "Brew & Co", "bid": 0.7},
    {"id": "tent", "title": "Light hiking tent", "advertiser": "Acme", "url": "https://acme.example/tent", "bid": 1},
    {"id": "markup", "title": "<script>alert(1) kettle", "url": "javascript:alert(1)", "bid": 1},
    {"id": "bike", "title": "Folding city bike", "bid": 1},
]
PAGES = [
    {"id": "espresso", "url": "https://blog.example/espresso", "text": "Good espresso needs a good coffee grinder."},
    {"id": "tea", "text": "A kettle for tea. The kettle boils."},
]


@pytest.fixture(scope="module")
def shop_plugin(engine_url, module_prefix):
    with Plugin(engine_url, prefix=module_prefix) as plugin:
        plugin.index("ads", ADS, vectors=False)
        plugin.index("pages", PAGES, vectors=False)
        yield plugin


@pytest.fixture(scope="module")
def url(shop_plugin):
    with run_service(shop_plugin, token=TOKEN, allowed_hosts=["ads.shop.example"]) as url:
        yield url


@pytest.fixture(scope="module")
def trusted_client(url):
    return ServiceClient(url, TOKEN)


@pytest.fixture(scope="module")
def public_client(url):
    return ServiceClient(url)
