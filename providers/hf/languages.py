"""The two ways in which a checkpoint learns what to write: a declared task prefix, or language tokens."""

from collections.abc import Mapping
from typing import Any

from evallake.ingest.errors import InputError, unknown_name


def declared_task(
    name: str,
    config: Mapping[str, Any],
    task: str,
    source: str | None,
    target: str | None,
    prompt: str | None,
) -> dict[str, Any]:
    """The prefix and decoding settings that a checkpoint such as T5 declares for the task, or {}."""
    declared = config.get("task_specific_params") or {}
    if task != "translation":
        return dict(declared.get(task, {}))
    prefix = "translation_"
    pairs = {tuple(key.removeprefix(prefix).split("_to_")): key for key in declared if key.startswith(prefix)}
    if not pairs or (prompt and not (source or target)):
        return {}
    fitting = [key for pair, key in pairs.items() if source in (None, pair[0]) and target in (None, pair[-1])]
    if len(fitting) != 1:
        raise InputError(
            f"{name} translates {', '.join(' to '.join(pair) for pair in pairs)}. Choose one with, for example, "
            f'--option target_language={next(iter(pairs))[-1]}, or write its prefix in --option prompt="...{{text}}".'
        )
    return dict(declared[fitting[0]])


def set_languages(
    name: str, model: Any, tokenizer: Any, source: str | None, target: str | None
) -> dict[str, Any]:
    """Tell a many-to-many model (M2M100, NLLB, mBART-50) its languages. Returns arguments for `generate`."""
    if not hasattr(tokenizer, "src_lang"):
        if source or target:
            raise InputError(
                f"{name} takes no language codes. If it needs telling, do so in --option prompt."
            )
        return {}
    is_told = model.generation_config.forced_bos_token_id is not None
    if not is_told and model.config.model_type == "m2m_100" and not (source and target):
        raise InputError(
            f"{name} knows many languages. Add --option source_language=CODE --option target_language=CODE."
        )
    codes = getattr(tokenizer, "lang_code_to_id", None) or tokenizer.get_added_vocab()
    for code in (source, target):
        if code and code not in codes:
            raise unknown_name(f"language code of {name}", code, codes)
    if source:
        tokenizer.src_lang = source
    return {"forced_bos_token_id": codes[target]} if target else {}
