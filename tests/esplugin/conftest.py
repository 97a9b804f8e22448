import pytest

from esplugin import Plugin
from tests.support.engines import temporary_prefix


@pytest.fixture(scope="session")
def publisher(engine, engine_url):
    """See `tests.support.publisher`. Tests only read it."""
    from tests.support.publisher import set_up_publisher

    with temporary_prefix(engine) as prefix, Plugin(engine_url, prefix=prefix) as plugin:
        set_up_publisher(plugin)
        yield plugin
