"""Several prompts in one sequence, kept apart by the attention mask, behind the cache of what they all begin with.

Nothing is padded, the shared beginning is computed and held once, and a prompt that is done leaves the cache.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

Tokens = list[int]
# The owner of a token that every prompt sees.
_SHARED = -1


def forward(model: Any, cache: Any, tokens: Any, positions: Any, is_seen: Any, kept: Any) -> Any:
    """The logits at the places `kept` among `tokens`, which join the cache.

    `positions` are those of the cache with the new tokens, and `is_seen` says which of them each new token sees.
    """
    new = positions[-len(tokens) :]
    return model(
        input_ids=tokens[None],
        position_ids=new[None],
        attention_mask=_masks(model, is_seen, new[:, None] - positions),
        past_key_values=cache,
        use_cache=True,
        logits_to_keep=kept,
    ).logits[0]


def cache_subset(cache: Any, places: Any) -> Any:
    """A new cache with the tokens that a slice or a mask picks."""
    from transformers import DynamicCache

    kept = DynamicCache()
    for at, layer in enumerate(cache.layers if cache else ()):
        kept.update(layer.keys[:, :, places], layer.values[:, :, places], at)
    return kept


def shared_start(prompts: Sequence[Tokens]) -> Tokens:
    """The tokens that all the prompts begin with. Each keeps its last, from which the next is predicted."""
    return _common([prompt[:-1] for prompt in prompts])


def _common(prompts: Sequence[Tokens]) -> Tokens:
    return [tokens[0] for tokens in takewhile(lambda each: len(set(each)) == 1, zip(*prompts, strict=False))]


class Prefix:
    """Keeps the cache of the prompts' shared beginning, such as their shots, from one batch to the next."""

    def __init__(self, model: Any, slice_tokens: int) -> None:
        self.model, self.slice_tokens = model, slice_tokens
        self._tokens: Tokens = []
        self._cache: Any = None

    def cache(self, tokens: Tokens) -> Any:
        """The cache of `tokens`, for the caller to extend. Only what differs from the last call is computed."""
        known = len(_common([self._tokens, tokens]))
        packed = Packed(self.model, cache_subset(self._cache if known else None, slice(known)), known)
        packed.feed({_SHARED: tokens[known:]}, self.slice_tokens)
        self._tokens, self._cache = tokens, packed.cache
        return cache_subset(self._cache, slice(None))


class Packed:
    """A cache that opens with `shared` tokens, and the owner and position of each token in it."""

    def __init__(self, model: Any, cache: Any, shared: int) -> None:
        import torch

        self.model, self.cache, self.shared = model, cache, shared
        self.positions = torch.arange(shared, device=model.device)
        self.owners = torch.full_like(self.positions, _SHARED)
        self._lengths: dict[int, int] = {}

    def feed(self, additions: dict[int, Tokens], slice_tokens: int) -> list[Any]:
        """Add each owner's tokens to its prompt. Returns the logits after the last of them, in order."""
        import torch

        rows, found = [], []
        for owner, tokens in additions.items():
            start = self._lengths.get(owner, self.shared)
            self._lengths[owner] = start + len(tokens)
            rows += [(token, owner, start + at, at + 1 == len(tokens)) for at, token in enumerate(tokens)]
        for start in range(0, len(rows), slice_tokens):
            ids, owners, positions, is_last = (
                torch.tensor(rows[start : start + slice_tokens]).to(self.owners).T
            )
            self.owners, self.positions = (
                torch.cat([self.owners, owners]),
                torch.cat([self.positions, positions]),
            )
            is_own = (self.owners == _SHARED) | (self.owners == owners[:, None])
            is_seen, last = is_own & (self.positions <= positions[:, None]), is_last.nonzero()[:, 0]
            # A model can't be asked for no logits at all.
            logits = forward(self.model, self.cache, ids, self.positions, is_seen, last if len(last) else 1)
            found += logits[: len(last)]
        return found

    def drop(self, owner: int) -> None:
        is_kept = self.owners != owner
        self.cache = cache_subset(self.cache, is_kept)
        self.owners, self.positions = self.owners[is_kept], self.positions[is_kept]


def generate(
    prefix: Prefix, prompts: Sequence[Tokens], choose: Callable[[Any], Any], is_done: Callable[[Tokens], bool]
) -> list[Tokens]:
    """Each prompt's new tokens. `choose` picks a token from each row of logits."""
    import torch

    start = shared_start(prompts)
    packed = Packed(prefix.model, prefix.cache(start), len(start))
    outputs: list[Tokens] = [[] for _ in prompts]
    additions = {row: prompt[len(start) :] for row, prompt in enumerate(prompts)}
    while additions:
        chosen = choose(torch.stack(packed.feed(additions, prefix.slice_tokens))).tolist()
        additions = {row: [token] for row, token in zip(additions, chosen, strict=True)}
        for row, tokens in list(additions.items()):
            outputs[row] += tokens
            if is_done(outputs[row]):
                del additions[row]
                packed.drop(row)
    return outputs


def _masks(model: Any, is_seen: Any, distances: Any) -> Any:
    import torch

    def additive(is_seen: Any) -> Any:
        zeros = torch.zeros_like(is_seen, dtype=model.dtype)
        return zeros.masked_fill_(~is_seen, torch.finfo(model.dtype).min)[None, None]

    config = model.config.get_text_config()
    window, kinds = getattr(config, "sliding_window", None), getattr(config, "layer_types", None)
    if not window or (kinds and "sliding_attention" not in kinds):
        return additive(is_seen)
    near = additive(is_seen & (distances < window))
    return {"full_attention": additive(is_seen), "sliding_attention": near} if kinds else near
