"""Models from the Hugging Face hub or a folder, run with transformers."""

from typing import Any

# Each task's head, as `module:class` in this package.
HEADS = {
    "classification": "sequences:SequenceHead",
    "languagedetection": "sequences:SequenceHead",
    "binary": "scores:for_numbers",
    "multilabel": "scores:ScoreHead",
    "regression": "scores:for_numbers",
    "ner": "tags:TagHead",
    "pos": "tags:TagHead",
    "wordsegmentation": "segments:SegmentHead",
    "redaction": "entities:EntityHead",
    "entity_extraction": "entities:EntityHead",
    "questionanswering": "answers:AnswerHead",
    "translation": "generation:GenerationHead",
    "summarization": "generation:GenerationHead",
    "spellcheck": "generation:GenerationHead",
    "extraction": "generation:GenerationHead",
    "multiplechoice": "benchmarks:ChoiceHead",
    "generation": "benchmarks:ReplyHead",
    "imageclassification": "images:ImageHead",
    "speechrecognition": "speech:SpeechHead",
}
_PIPELINES = {
    "AutomaticSpeechRecognitionPipeline",
    "ImageClassificationPipeline",
    "QuestionAnsweringPipeline",
    "TextClassificationPipeline",
    "TextGenerationPipeline",
    "TokenClassificationPipeline",
}


def is_pipeline(target: Any) -> bool:
    """Whether the object is a transformers pipeline that one of our heads can stand in for.

    A zero-shot pipeline or a user's subclass has logic of its own, so it is called as a function.
    """
    kind = type(target)
    return kind.__module__.startswith("transformers.pipelines.") and kind.__name__ in _PIPELINES
