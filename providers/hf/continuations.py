"""How likely a causal language model finds each of many endings that share their beginnings.

The prompts form a tree of tokens. It is laid out depth first, and an attention mask shows each token only
its ancestors. So every token is computed once, and the cache holds no more than one path and one slice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evallake.ingest.progress import log
from evallake.providers.hf.packing import Prefix, Tokens, cache_subset, forward

# Every token of a slice attends over the whole slice, so a CPU gains nothing from a long one.
_SLICE_TOKENS = {"cpu": 384}
_ACCELERATOR_SLICE_TOKENS = 2048
_PROBE = "The cat sat on the mat, and a dog ran in. Who sat first, the cat or Jane?"
_MASKABLE = {"full_attention", "sliding_attention"}
# Settings under which a token's place in the input matters, whatever its position and the mask say.
_BY_PLACE = ("alibi", "window_size", "attention_chunk_size")


class Branch(NamedTuple):
    question: Tokens
    endings: list[Tokens]


@dataclass(slots=True, eq=False)
class _Node:
    token: int
    position: int
    children: dict[int, "_Node"] = field(default_factory=dict)
    # Whether the tokens after it are scored, and its own log-probability once that is known.
    is_read: bool = False
    log_probability: float = 0.0

    def extend(self, tokens: Tokens) -> list["_Node"]:
        """The path from this node through the tokens."""
        path = [self]
        for token in tokens:
            if token not in path[-1].children:
                path[-1].children[token] = _Node(token, path[-1].position + 1)
            path.append(path[-1].children[token])
        return path


class Continuations:
    """Scores endings together where the model allows it, and otherwise one by one."""

    def __init__(
        self, name: str, model: Any, tokenizer: Any, slice_tokens: int | None = None, may_share: bool = True
    ) -> None:
        self.model = model
        # None if nothing is shared.
        self.prefix: Prefix | None = None
        if may_share and _sharing_agrees(model, tokenizer.encode(_PROBE, add_special_tokens=False)):
            usual = _SLICE_TOKENS.get(model.device.type, _ACCELERATOR_SLICE_TOKENS)
            self.prefix = Prefix(model, slice_tokens or usual)
        elif may_share:
            log.warning("%s can't run several prompts in one sequence, so it will be slow.", name)

    def score(
        self, state: Tokens, branches: Sequence[Branch], keeps_state: bool = False
    ) -> list[list[float]]:
        """Each ending's summed log-probability. With `keeps_state`, the state's cache may serve the next call."""
        if self.prefix is None:
            found = _apart(self.model, state, branches)
        else:
            cache = self.prefix.cache(state) if keeps_state else cache_subset(None, None)
            found = _shared(self.model, state, branches, self.prefix.slice_tokens, cache)
        if not all(math.isfinite(each) for some in found for each in some):
            raise ArithmeticError("The likelihoods aren't finite. In float16, try --option dtype=float32.")
        return found


def _apart(model: Any, state: Tokens, branches: Sequence[Branch]) -> list[list[float]]:
    """Score each ending in a forward pass of its own, which suits any model."""
    import torch

    def likelihood(prompt: Tokens, ending: Tokens) -> float:
        ids = torch.tensor([prompt + ending], device=model.device)
        logits = model(input_ids=ids[:, :-1], use_cache=False, logits_to_keep=len(ending)).logits
        return float(logits[0, -len(ending) :].float().log_softmax(-1)[range(len(ending)), ending].sum())

    return [[likelihood(state + each.question, ending) for ending in each.endings] for each in branches]


def _sharing_agrees(model: Any, probe: Tokens) -> bool:
    """Whether a trial gives the same scores shared as apart.

    Recurrent layers can't be masked, and some other models ignore the mask or the positions.
    """
    import torch

    config = model.config.get_text_config()
    is_maskable = set(getattr(config, "layer_types", None) or ()) <= _MASKABLE
    if not is_maskable or any(getattr(config, name, None) for name in _BY_PLACE):
        return False
    state = probe[:4]
    branches = [Branch(probe[4:13], [probe[1:3], probe[7:10]]), Branch(probe[10:16], [probe[:2], probe[5:6]])]
    with torch.inference_mode():
        try:
            found = _shared(model, state, branches, 16, cache_subset(None, None))
        except (RuntimeError, TypeError, ValueError, LookupError, AttributeError, AssertionError):
            return False
        expected = _apart(model, state, branches)
    rounding = max(2e-5, 4 * torch.finfo(model.dtype).eps)
    return all(
        math.isclose(one, other, rel_tol=rounding, abs_tol=rounding)
        for pair in zip(found, expected, strict=True)
        for one, other in zip(*pair, strict=True)
    )


def _shared(
    model: Any, state: Tokens, branches: Sequence[Branch], slice_tokens: int, cache: Any
) -> list[list[float]]:
    """The same as `_apart`, with at most `slice_tokens` in each forward pass. `cache` is empty, or the state's."""
    root = _Node(-1, -1)
    trunk = root.extend(state)[-1]
    paths = []
    for branch in branches:
        fork = trunk.extend(branch.question)[-1]
        paths.append([fork.extend(ending) for ending in branch.endings])
    for node in (node for some in paths for path in some for node in path[:-1]):
        node.is_read = True
    _run(model, *_depth_first(root), slice_tokens, cache)
    return [[sum(node.log_probability for node in path[1:]) for path in some] for some in paths]


def _depth_first(root: _Node) -> tuple[list[_Node], list[int]]:
    """The nodes that have children, and for each the place just past its descendants."""
    nodes: list[_Node] = []
    ends: list[int] = []
    waiting: list[_Node | int] = list(root.children.values())
    while waiting:
        if isinstance(node := waiting.pop(), int):
            ends[node] = len(nodes)
        elif node.children:
            # By token, so that the order of the candidates can't move a digit.
            waiting += [len(nodes), *(node.children[token] for token in sorted(node.children))]
            nodes.append(node)
            ends.append(0)
    return nodes, ends


def _run(model: Any, nodes: list[_Node], ends: list[int], slice_tokens: int, cache: Any) -> None:
    import torch

    columns = [[node.token for node in nodes], [node.position for node in nodes], ends, range(len(nodes))]
    tokens, positions, past, places = torch.tensor(columns, device=model.device)
    cached = places[: cache.get_seq_length()]
    for start in range(len(cached), len(nodes), slice_tokens):
        stop = start + slice_tokens
        new = places[start:stop]
        cached = torch.cat([cached, new])
        is_ancestor = (cached <= new[:, None]) & (new[:, None] < past[cached])
        read = [at for at, node in enumerate(nodes[start:stop]) if node.is_read]
        logits = forward(model, cache, tokens[new], positions[cached], is_ancestor, places[read or [0]])
        _record([nodes[start + at] for at in read], logits)
        if stop < len(nodes) and not (is_needed := past[cached] > stop).all():
            cached, cache = cached[is_needed], cache_subset(cache, is_needed)


def _record(parents: list[_Node], logits: Any) -> None:
    rows = [row for row, parent in enumerate(parents) for _ in parent.children]
    children = [child for parent in parents for child in parent.children.values()]
    found = logits.float().log_softmax(-1)[rows, [child.token for child in children]]
    for child, log_probability in zip(children, found.tolist(), strict=True):
        child.log_probability = log_probability
