"""Speech recognition: Whisper, other encoder-decoders, and CTC models such as wav2vec 2.0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.providers.base import OUTPUT_CUT, Detailed, Request
from evallake.providers.hf.decoding import DecodingOptions, decoding, keep_cross_attention, stated_length
from evallake.providers.hf.head import Head
from evallake.providers.hf.media import audio_seconds, read_audio
from evallake.providers.hf.origins import Origin

if TYPE_CHECKING:
    from numpy import ndarray

_WINDOW_SECONDS = 30
# A CTC window's edges are heard but not transcribed, except at the ends of the recording.
_EDGE_SECONDS = 5
# Less holds no word, and is shorter than some models' first convolution.
_LEAST_SECONDS = 0.05
# As transformers' own pipeline decodes.
_DEFAULTS = {"num_beams": 5}
_DEFAULT_NEW_TOKENS = 256
# What a clip takes from the budget, besides one token for each tenth of a second.
_TOKENS_PER_CLIP = 600


@dataclass(frozen=True)
class SpeechOptions(DecodingOptions):
    # Whisper only. By default it detects the language of each recording.
    language: str | None = None


class SpeechHead(Head[SpeechOptions]):
    declared = SpeechOptions
    architectures = ("CTC", "ConditionalGeneration", "SpeechToText")
    libraries = ("soundfile", "soxr", "tokenizers")

    def __init__(self, origin: Origin, request: Request) -> None:
        super().__init__(origin, request)
        names = " ".join(origin.config.get("architectures") or ())
        self.is_whisper = origin.config.get("model_type") == "whisper"
        self.is_ctc = "CTC" in names or not (self.is_whisper or origin.config.get("is_encoder_decoder"))
        self.decoding = {} if self.is_ctc else self._decoding()
        if self.options.language and not self.is_whisper:
            raise InputError(f"Only Whisper models take the option language, and {origin.name} is none.")

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "decoding": self.decoding}

    def auto_class(self) -> str:
        return "AutoModelForCTC" if self.is_ctc else "AutoModelForSpeechSeq2Seq"

    def prepare(self) -> None:
        self.extractor = self.origin.part("feature_extractor", self.options)
        self.tokenizer = self.origin.part("tokenizer", self.options)
        self.rate = self.extractor.sampling_rate
        if self.options.language:
            self._check_language(self.options.language)
        keep_cross_attention(self.model, self.undo)
        # Whisper pads every clip to one length anyway. The others would hear their neighbours' padding.
        if not self.is_whisper:
            self.budget.items = 1

    def lengths(self, inputs: Sequence[str]) -> Sequence[int]:
        return [self._cost(audio_seconds(path)) for path in inputs]

    def run(self, inputs: Sequence[str]) -> Sequence[Any]:
        clips = [read_audio(path, self.rate) for path in inputs]
        is_short = [
            self.is_whisper and _LEAST_SECONDS <= len(clip) / self.rate <= _WINDOW_SECONDS for clip in clips
        ]
        short = [clip for clip, fits in zip(clips, is_short, strict=True) if fits]
        together = iter(
            self.budget.map(self._whisper, short, [self._cost(len(clip) / self.rate) for clip in short])
        )
        return [
            next(together) if fits else self._alone(clip) for clip, fits in zip(clips, is_short, strict=True)
        ]

    def _decoding(self) -> dict[str, Any]:
        stated = self.origin.generation_config
        if not self.is_whisper:
            return decoding(
                self.options, {**_DEFAULTS, "max_new_tokens": _DEFAULT_NEW_TOKENS}, stated_length(stated)
            )
        settings = decoding(self.options, _DEFAULTS, stated)
        if "max_new_tokens" not in settings:
            settings["max_length"] = stated.get("max_length") or self.origin.config["max_target_positions"]
        told = {"language": self.options.language or stated.get("language"), "task": stated.get("task")}
        return settings | {
            key: value for key, value in told.items() if value and stated.get("is_multilingual")
        }

    def _check_language(self, language: str) -> None:
        from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

        codes = {token.strip("<|>") for token in self.origin.generation_config.get("lang_to_id") or ["en"]}
        if TO_LANGUAGE_CODE.get(language.lower(), language.lower()) not in codes:
            raise unknown_name(f"language of {self.origin.name}", language, codes)

    def _cost(self, seconds: float) -> int:
        return _TOKENS_PER_CLIP + int(seconds * 10) if seconds <= _WINDOW_SECONDS else self.budget.tokens

    def _alone(self, clip: "ndarray") -> Any:
        if len(clip) < _LEAST_SECONDS * self.rate:
            return ""
        if self.is_whisper:
            return self._whisper([clip], truncation=False, padding="longest")[0]
        return self._ctc(clip) if self.is_ctc else self._in_parts(clip)

    def _features(self, clips: list["ndarray"], **settings: Any) -> Any:
        features = self.extractor(clips, sampling_rate=self.rate, return_tensors="pt", **settings)
        return features.to(self.model.device, dtype=self.model.dtype)

    def _whisper(self, clips: list["ndarray"], **long_form: Any) -> list[Any]:
        """Transcribe with Whisper. In a long recording, its own timestamps say where each next window starts."""
        features = self._features(clips, return_attention_mask=True, **long_form)
        found = self.model.generate(
            **features, **self.decoding, return_timestamps=bool(long_form), return_segments=True
        )
        stop = self.model.generation_config.eos_token_id
        outputs = []
        for ids, segments in zip(found["sequences"], found["segments"], strict=True):
            text = self.tokenizer.decode(ids, skip_special_tokens=True).strip()
            is_cut = any(stop not in segment["result"] for segment in segments)
            outputs.append(Detailed(text, OUTPUT_CUT) if is_cut else text)
        return outputs

    def _ctc(self, clip: "ndarray") -> str:
        size, edge = _WINDOW_SECONDS * self.rate, _EDGE_SECONDS * self.rate
        ids = []
        for start in range(0, max(1, len(clip) - 2 * edge), size - 2 * edge):
            part = clip[start : start + size]
            frames = self.model(**self._features([part])).logits[0].argmax(-1).tolist()
            dropped = round(edge * len(frames) / len(part))
            ids += frames[dropped if start else 0 : None if start + size >= len(clip) else -dropped]
        return str(self.tokenizer.decode(ids)).strip()

    def _in_parts(self, clip: "ndarray") -> Any:
        """Transcribe in equal parts. They don't overlap, since these models give no timestamps to align by."""
        import numpy as np

        texts, is_cut = [], False
        for part in np.array_split(clip, -(-len(clip) // (_WINDOW_SECONDS * self.rate))):
            (ids,) = self.model.generate(**self._features([part]), **self.decoding)
            texts.append(self.tokenizer.decode(ids, skip_special_tokens=True).strip())
            is_cut |= len(ids) > self.decoding["max_new_tokens"]
        text = " ".join(filter(None, texts))
        return Detailed(text, OUTPUT_CUT) if is_cut else text
