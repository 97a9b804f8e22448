import pytest


@pytest.fixture(scope="session")
def specifications(specifications):
    if not specifications:
        pytest.skip("ESPLUGIN_TEST_SPEC must name a directory of Elastic's schemas. `.ci/run` shows how to fetch them.")
    return specifications
