"""Plots of the results, in one module per evaluation."""

from pathlib import Path

from indexer.domain.errors import InputError
from indexer.domain.extras import require_extra

with require_extra("evaluation", "`esplugin evaluate`"):
    from matplotlib.figure import Figure


def save_figure(figure: Figure, file: Path) -> None:
    """Save `figure` in the format of `file`'s suffix. Raise `InputError` if that fails."""
    try:
        figure.savefig(file)
    except (OSError, ValueError) as error:
        raise InputError(f"Can't save the plot as {file}: {error}") from error
