"""`openai:MODEL`: a task put to a model behind an OpenAI-compatible server, one request per example."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.extras import require_extra
from evallake.ingest.files.source import Source
from evallake.ingest.progress import log
from evallake.providers import replies
from evallake.providers.base import Failure, Provider, Request
from evallake.providers.openai.client import NEUTRAL_OPTIONS, ChatClient, image_part
from evallake.providers.openai.connection import ChatOptions
from evallake.providers.openai.prompts import PROMPTS
from evallake.providers.prompting import PLACEHOLDER, columns_in, fill, split_columns
from evallake.providers.python_files import object_in_file

# Their metrics charge a text for what it lacks, so one that was cut at its cap is scored, as under `hf:`.
_TEXT_TASKS = ("translation", "summarization", "spellcheck")
_AUDIO_SUFFIXES = (
    ".flac",
    ".m4a",
    ".mp3",
    ".mp4",
    ".mpeg",
    ".mpga",
    ".oga",
    ".ogg",
    ".opus",
    ".wav",
    ".webm",
)
_EXIF_ORIENTATION = 0x0112
_OPTION_EXAMPLES = {"labels": "labels=a,b,c", "target_language": "target_language=German"}


@dataclass(frozen=True)
class PromptOptions(ChatOptions):
    labels: tuple[str, ...] = ()
    # One label to a line, for those that are many or hold commas.
    labels_file: str | None = None
    target_language: str | None = None
    prompt: str | None = None
    prompt_file: str | None = None
    system: str | None = None
    # Only the last match is read: its first group, if it has one.
    reply_pattern: str | None = None
    # `file.py:function`, from the reply and the input to a prediction.
    reply_parser: str | None = None


@dataclass(frozen=True)
class SpeechOptions(ChatOptions):
    language: str | None = None
    prompt: str | None = None


class Served(Provider):
    batch_size = 1
    neutral_options: Collection[str] = NEUTRAL_OPTIONS

    def __init__(self, client: ChatClient) -> None:
        self.client, self.concurrency = client, client.concurrency
        self.scores_cut_reply = self.scores_cut_prompt = bool(client.options.truncate)

    def describe(self) -> dict[str, Any]:
        return self.client.describe()

    def load(self) -> None:
        self.client.load()

    def may_start(self, in_flight: int) -> bool:
        return self.client.may_start(in_flight)

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        return [self.ask(*split_columns(given)) for given in inputs]

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        return [
            self.read_one(split_columns(given)[0], answer)
            for given, answer in zip(inputs, answers, strict=True)
        ]

    def ask(self, given: Any, columns: Mapping[str, str]) -> Any:
        raise NotImplementedError

    def read_one(self, given: Any, answer: Any) -> Any:
        return replies.read(
            answer, lambda reply: self.parse(reply, given), self.scores_cut_reply, self.scores_cut_prompt
        )

    def parse(self, reply: str, given: Any) -> Any:
        return reply.strip()

    def close(self) -> None:
        self.client.close()


class Transcriber(Served):
    def __init__(self, request: Request) -> None:
        options = request.parse(SpeechOptions)
        super().__init__(ChatClient(request.target, options))
        self.fields = {name: value for name in ("language", "prompt") if (value := getattr(options, name))}

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), **self.fields}

    def ask(self, given: str, columns: Mapping[str, str]) -> Any:
        path = Path(given)
        if path.suffix.lower() not in _AUDIO_SUFFIXES:
            return Failure(
                f"{path.name} is not sent: audio ends in {', '.join(_AUDIO_SUFFIXES)}.", "rejected"
            )
        # A file's name may give its words away. OpenAI takes Opus only under the name of its container.
        suffix = path.suffix.lower().replace(".opus", ".ogg")
        return self.client.transcribe(f"audio{suffix}", path.read_bytes(), **self.fields)


class ChatProvider(Served):
    declared = PromptOptions
    takes_text_features = True
    neutral_options: Collection[str] = (
        *NEUTRAL_OPTIONS,
        *("labels", "labels_file", "target_language", "prompt_file", "reply_pattern", "reply_parser"),
    )

    def __init__(self, request: Request) -> None:
        self.options = options = request.parse(self.declared)
        super().__init__(ChatClient(request.target, options))
        if options.truncate is None and not (options.reply_pattern or options.reply_parser):
            self.scores_cut_reply = request.task in _TEXT_TASKS
        self.prompt, self.takes_images = PROMPTS[request.task], request.task == "imageclassification"
        for name in ("prompt", "labels"):
            if getattr(options, name) and getattr(options, f"{name}_file"):
                raise InputError(f'Give the option "{name}" or "{name}_file", not both.')
        own_template = Source(options.prompt_file).text if options.prompt_file else options.prompt
        self.template = self.prompt.template if own_template is None else own_template
        listed = Source(options.labels_file).text.splitlines() if options.labels_file else options.labels
        self.labels = self.offered([name.strip() for name in listed if name.strip()])
        separator = "; " if any("," in name for name in self.labels) else ", "
        self.settings = {
            "labels": separator.join(self.labels),
            "target_language": options.target_language or "",
        }
        if own_template is None:
            self._assume_settings(request.name)
        self.feature_columns = columns_in(self.template, request, (*self.prompt.placeholders, *self.settings))
        self._check_template(request)
        self.pattern = _compiled(options.reply_pattern)
        self.parser = object_in_file(options.reply_parser)[0] if options.reply_parser else None

    def describe(self) -> dict[str, Any]:
        """All that is sent. Labels that the prompt doesn't list are left out, since they only affect `read`."""
        sent = {name: value for name, value in self.settings.items() if f"{{{name}}}" in self.template}
        return {**super().describe(), "system": self.options.system or None, "prompt": self.template, **sent}

    def offered(self, labels: Sequence[str]) -> list[str]:
        """The labels that the prompt lists, given those that the user named."""
        return list(labels)

    def ask(self, given: Any, columns: Mapping[str, str]) -> Any:
        text = fill(self.template, {**columns, **self.settings, **self.prompt.fields(given)})
        content = [_image(Path(given)), {"type": "text", "text": text}] if self.takes_images else text
        system = [{"role": "system", "content": self.options.system}] if self.options.system else []
        messages: list[dict[str, Any]] = [*system, {"role": "user", "content": content}]
        return self.client.complete(messages)

    def parse(self, reply: str, given: Any) -> Any:
        if self.pattern:
            if not (matches := list(self.pattern.finditer(reply))):
                raise ValueError('The reply doesn\'t match the option "reply_pattern".')
            reply = matches[-1][min(1, self.pattern.groups)] or ""
        return self.parser(reply, given) if self.parser else self.prompt.read(reply, given, self.labels)

    def _assume_settings(self, name: str) -> None:
        if "{labels}" in self.template and not self.settings["labels"] and self.prompt.any_label:
            self.settings["labels"] = self.prompt.any_label
            message = '%s never sees the gold, so its prompt says "%s". To change that, add --option %s.'
            log.info(message, name, self.prompt.any_label, _OPTION_EXAMPLES["labels"])

    def _check_template(self, request: Request) -> None:
        name, used, own = request.name, PLACEHOLDER.findall(self.template), self.prompt.placeholders
        known = [*own, *self.settings, *(request.features.others if request.features else ())]
        for placeholder in used:
            if placeholder not in known:
                raise unknown_name("placeholder of the prompt", placeholder, known)
            if self.settings.get(placeholder) == "":
                raise InputError(
                    f"{name} never sees the gold, so its prompt needs --option {_OPTION_EXAMPLES[placeholder]}."
                )
        if own and not set(own) & set(used) and not self.feature_columns:
            raise InputError(f"The prompt has no place for the input. Put {{{own[0]}}} where it belongs.")


def build(request: Request) -> Provider:
    if not request.target.strip():
        raise InputError("Name the model too, as in openai:gpt-4o-mini.")
    if request.task == "parse":
        from evallake.providers.parsers import served

        return served.build(request)
    if request.task == "retrieval":
        require_extra("retrieval", request.name)
        from evallake.providers.openai.embeddings import build as build_retriever

        return build_retriever(request)
    if request.task == "extraction":
        from evallake.providers.openai.records import Extractor

        return Extractor(request)
    if request.task == "relation_extraction":
        from evallake.providers.openai.relations import RelationExtractor

        return RelationExtractor(request)
    if request.task in ("multiplechoice", "generation"):
        from evallake.providers.openai.benchmarks import Examinee

        return Examinee(request)
    return Transcriber(request) if request.task == "speechrecognition" else ChatProvider(request)


def _compiled(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(pattern) if pattern else None
    except re.error as error:
        raise InputError(f'The option "reply_pattern" is no regular expression: {error}.') from None


def _image(path: Path) -> dict[str, Any]:
    """An image for a request: unchanged if every server reads it alike, or else upright, on white, as PNG."""
    from PIL import Image

    from evallake.providers.hf.media import read_image

    with Image.open(path) as image:
        is_plain = image.format in ("JPEG", "PNG") and image.mode == "RGB" and not image.has_transparency_data
        if is_plain and image.getexif().get(_EXIF_ORIENTATION, 1) == 1:
            return image_part(path.read_bytes(), f"image/{str(image.format).lower()}")
    buffer = io.BytesIO()
    read_image(str(path), "white").save(buffer, "PNG")
    return image_part(buffer.getvalue())
