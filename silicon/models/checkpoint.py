"""Finding a Hugging Face model, and loading it."""

import hashlib
from pathlib import Path
from typing import Any

import torch
import transformers

from silicon.errors import InputError, existing, unknown

SUGGESTED = ("HuggingFaceTB/SmolLM2-360M", "HuggingFaceTB/SmolLM2-360M-Instruct")


def locate(name: str) -> str:
    """The revision of a model on the Hub, or a fingerprint of the files in a folder."""
    if Path(name).exists() or name.startswith((".", "/", "~")):
        files = sorted(path for path in existing(name).glob("*") if path.is_file())
        if not any(path.name == "config.json" for path in files):
            raise InputError(f"'{name}' is not a folder with a config.json; name a model saved by transformers.")
        listing = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return hashlib.sha256(repr(listing).encode()).hexdigest()[:16]
    from huggingface_hub import constants

    try:
        return Path(transformers.utils.cached_file(name, "config.json")).parent.name
    except (OSError, ValueError):
        folders = Path(constants.HF_HUB_CACHE).glob("models--*/snapshots")
        on_disk = [folder.parent.name.removeprefix("models--").replace("--", "/") for folder in folders]
        problem = f"The model '{name}' is not on this computer and could not be downloaded from Hugging Face"
        raise unknown(problem, name, {*SUGGESTED, *on_disk} - {name}) from None


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def load(loader: Any, name: str, **options: Any) -> Any:
    """A tokenizer or weights, by one of transformers' Auto classes."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"The model '{name}' could not be loaded for this job ({reason}); choose another.") from None
