"""Frozen CLIP text embeddings. CLIP is loaded only for phrases that neither a checkpoint nor the cache holds."""

import hashlib
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cityseg_cli.errors import CitysegError
from cityseg_cli.files import atomic

CLIP_MODEL, CLIP_WEIGHTS = "ViT-B-16-quickgelu", "openai"
TEXT_WIDTH = 512
TEMPLATES = ("{}", "a photo of a {}.", "an aerial photo of a {}.", "a {} in a city, seen from above.")

Embedding = NDArray[np.float16]  # rounded once, so that it is the same from CLIP, the cache or a checkpoint


def _cache_file(phrase: str) -> Path:
    folder = Path(os.environ.get("CITYSEG_CACHE") or Path.home() / ".cache" / "cityseg")
    return (
        folder
        / "text"
        / f"{hashlib.sha256(repr((CLIP_MODEL, CLIP_WEIGHTS, TEMPLATES, phrase)).encode()).hexdigest()}.npy"
    )


def _encode(phrases: list[str]) -> list[Embedding]:
    import open_clip
    import torch

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        model = open_clip.create_model(CLIP_MODEL, pretrained=CLIP_WEIGHTS).eval()
    except (OSError, RuntimeError) as error:
        raise CitysegError(
            f"'{phrases[0]}' is new to the model, and CLIP ({CLIP_MODEL}, 571 MB from huggingface.co) could not be "
            "loaded to read it. Run this once with a network connection."
        ) from error
    with torch.inference_mode():
        prompts = (open_clip.tokenize([template.format(phrase) for template in TEMPLATES]) for phrase in phrases)
        return [model.encode_text(tokens, normalize=True).mean(0).half().numpy() for tokens in prompts]


def embed_phrases(phrases: Iterable[str], known: Mapping[str, Embedding]) -> dict[str, Embedding]:
    """Each phrase's embedding, averaged over the templates."""
    wanted = list(dict.fromkeys(phrases))
    missing = [phrase for phrase in wanted if phrase not in known and not _cache_file(phrase).exists()]
    for phrase, embedding in zip(missing, _encode(missing) if missing else [], strict=True):
        with atomic(_cache_file(phrase)) as draft, draft.open("wb") as file:
            np.save(file, embedding)
    return {phrase: known[phrase] if phrase in known else np.load(_cache_file(phrase)) for phrase in wanted}
