"""Downloads the files of a pretrained model."""

from pathlib import Path

from indexer.domain.errors import InputError


def download_model_file(repository: str, revision: str, name: str) -> Path:
    """Return the path of the file `name` in the Hugging Face cache. Raise `InputError` if its download fails."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
        return Path(cached)  # `hf_hub_download` would contact the hub even for a cached file.
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The hub's client propagates the errors of its HTTP library.
        raise InputError(
            f"Can't download {repository} from huggingface.co: {error}\n"
            "Set ESPLUGIN_MODEL to a directory that contains a copy, or index with --no-vectors."
        ) from error
