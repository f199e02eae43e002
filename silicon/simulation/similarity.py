"""How alike questions are. Each is embedded once and kept in the run folder, so a resumed run has the same prompts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from silicon.simulation.store import open_store


def similarity(
    texts: Sequence[str], model: str, base_url: str | None, folder: Path, dry_run: bool
) -> np.ndarray | None:
    """The cosine between each two texts. None where a dry run would have to call a service for it."""
    from silicon.models.embeddings import embed

    if not dry_run:
        folder.mkdir(parents=True, exist_ok=True)
    with open_store(folder, create=not dry_run) as store:
        entry = {"embeddings of": model, "address": base_url}
        vectors = store.recall(entry)
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            if dry_run and not model.startswith("local:"):
                return None
            vectors |= dict(zip(new, embed(model, new, base_url).round(6).tolist(), strict=True))
            store.remember(entry, vectors)
    rows = np.array([vectors[text] for text in texts])
    return (rows @ rows.T).round(9)
