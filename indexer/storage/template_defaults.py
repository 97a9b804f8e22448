"""The search templates' default parameter values, read from the files that the templates include."""

from functools import cache

from indexer.domain.template_params import TemplateParams
from indexer.storage import definitions


@cache
def get_default(name: str) -> float:
    """Return the value in `mappings/templates/defaults/<name>.json`."""
    return float(definitions.load_definition(f"templates/defaults/{name}.json"))


def get_window_size(template: str, params: TemplateParams) -> int:
    """Return the number of ads that a search with `template` and `params` rescores, over all shards."""
    search_type = "query" if params.query else "page"
    return params.window or int(get_default(f"{search_type}-window"))
