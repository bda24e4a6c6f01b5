"""SigLIP 2 (Tschannen et al., 2025), frozen: embeddings of words, and of any part of a picture."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from cityseg_cli.network.attention import has_bf16
from cityseg_cli.network.loading import download_explained, hub_file, once

MODEL = "ViT-B-16-SigLIP2"
REPOSITORY, REVISION = f"timm/{MODEL}", "eee10eff6dd8cabae2d7f379d4e8cfcd352030aa"
FILES = "open_clip_model.safetensors", "tokenizer.json"
WIDTH, PIXELS, PATCHES, TOKENS = 768, 224, 14, 64
TEMPLATES = ("an aerial photo of a {}", "{} seen from above")


class Siglip:
    def __init__(self, weights: str, tokenizer: str, device: torch.device) -> None:
        import open_clip
        from tokenizers import Tokenizer

        config = {key: value for key, value in open_clip.get_model_config(MODEL).items() if key != "custom_text"}
        with torch.device("meta"):
            model = open_clip.CustomTextCLIP(**config)
        model.load_state_dict(load_file(weights), assign=True)
        model.eval().requires_grad_(False)
        self.dtype = torch.bfloat16 if has_bf16(device) else torch.float32
        # Half of the weights are the table of tokens. Left in the mapped file, only the rows in use are ever read.
        self.tokens, model.text.token_embedding = model.text.token_embedding, None
        self.image, self.text = model.visual.trunk.to(device, self.dtype), model.text.to(device, self.dtype)
        self.device = self.image.pos_embed.device  # with its number: a new thread starts on the first GPU
        self.tokenizer = Tokenizer.from_file(tokenizer).compile()

    def embed_words(self, words: str) -> Tensor:
        """(WIDTH,) a unit vector, the mean over the templates."""
        from open_clip.tokenizer import canonicalize_text

        prompts = [canonicalize_text(template.format(words)) for template in TEMPLATES]
        padded = [(self.tokenizer.encode(prompt).ids + [0] * TOKENS)[:TOKENS] for prompt in prompts]
        tokens = self.tokens(torch.tensor(padded))
        x = self.text.transformer(tokens.to(self.device, self.dtype) + self.text.positional_embedding)
        x = self.text.text_projection(self.text.ln_final(x[:, -1])).float()
        return functional.normalize(functional.normalize(x).mean(0), dim=0).cpu()

    def patches(self, images: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """What the pooling head makes of each patch of square images, each (1, 3, side, side) from 0 to 255.

        Its weights, (images, heads, patches), sum to one. Its values are (images, heads, patches, WIDTH / heads).
        """
        resized = [functional.interpolate(image, PIXELS, mode="bicubic", antialias=True) for image in images]
        x = self.image.forward_features((torch.cat(resized) / 127.5 - 1).to(self.device, self.dtype))
        pool = self.image.attn_pool
        keys, values = pool.kv(x).float().unflatten(2, (2, pool.num_heads, -1)).permute(2, 0, 3, 1, 4)
        query = pool.q(pool.latent).float().view(pool.num_heads, -1, 1)
        return (keys @ query * pool.scale)[..., 0].softmax(2).cpu(), values.cpu()

    def embed_pooled(self, pooled: Tensor) -> Tensor:
        """(N, WIDTH) unit vectors from weighted means of the patches' values, with the heads side by side."""
        pool = self.image.attn_pool
        x = pool.proj(pooled.to(self.device, self.dtype))
        return functional.normalize((x + pool.mlp(pool.norm(x))).float()).cpu()


@once
def load_siglip(device: torch.device) -> Siglip:
    with download_explained(
        f"SigLIP 2 ({REPOSITORY}, 1.5 GB from huggingface.co) is needed to find things by their look",
        "--fetch-siglip",
        "With --no-picture, trained classes do without it.",
    ):
        weights, tokenizer = (hub_file(REPOSITORY, name, REVISION) for name in FILES)
        return Siglip(weights, tokenizer, device)
