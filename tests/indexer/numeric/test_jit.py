import pytest
from numba.core.caching import CacheImpl

from indexer.numeric.jit import jit_compile


def test_jit_compile_without_writable_cache_directory_succeeds(monkeypatch):
    def double(number):
        return 2 * number

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="cannot cache"):
        jit_compile(cache=True)(double)
    assert jit_compile()(double)(21) == 42
