"""`plain_transformers.py TASK MODEL FILE` prints a model's predictions, made the default way.

That is `pipeline(...)` over the list. transformers 5 has no pipeline for answers, translations or
summaries, so for those the model is called on one input at a time.
"""

import json
import sys
from itertools import accumulate, pairwise
from pathlib import Path

import torch
import transformers
from transformers import pipeline


def classification(name, texts):
    return [found["label"] for found in pipeline("text-classification", name)(texts)]


def ner(name, sentences):
    tagger = pipeline("token-classification", name, ignore_labels=[])
    tags = []
    for words, tokens in zip(sentences, tagger(sentences, is_split_into_words=True), strict=True):
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))
        inside = [[t["entity"] for t in tokens if a <= t["start"] < b] for a, b in pairwise(starts)]
        tags.append([found[0] if found else "O" for found in inside])
    return tags


def entity_extraction(name, texts):
    tagger = pipeline("token-classification", name, aggregation_strategy="first")
    return [
        [{"start": span["start"], "end": span["end"], "type": span["entity_group"]} for span in spans]
        for spans in tagger(texts)
    ]


@torch.inference_mode()
def questionanswering(name, questions):
    """The best span of at most 30 tokens, for contexts that fit in the model."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name)
    answers = []
    for each in questions:
        encoded = tokenizer(each["question"], each["context"], return_tensors="pt")
        found = model(**encoded)
        context = torch.tensor([owner == 1 for owner in encoded.sequence_ids()])
        allowed = (context[:, None] & context[None, :]).triu().tril(29)
        scores = (found.start_logits.T + found.end_logits).masked_fill(~allowed, -torch.inf)
        first, last = divmod(int(scores.argmax()), len(context))
        answers.append(
            each["context"][encoded.token_to_chars(first).start : encoded.token_to_chars(last).end]
        )
    return answers


def translation(name, texts):
    return _generate(name, texts, "translation_en_to_de")


def summarization(name, texts):
    return _generate(name, texts, "summarization")


def _generate(name, texts, task):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    settings = dict(model.config.task_specific_params[task])
    prefix = settings.pop("prefix")
    outputs = [model.generate(**tokenizer(prefix + text, return_tensors="pt"), **settings) for text in texts]
    return [tokenizer.decode(ids[0], skip_special_tokens=True).strip() for ids in outputs]


def imageclassification(name, paths):
    return [[each["label"] for each in best] for best in pipeline("image-classification", name)(paths)]


def speechrecognition(name, paths):
    """The pipeline needs ffmpeg to read a file, so it is given the samples."""
    import soundfile

    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return [found["text"].strip() for found in pipeline("automatic-speech-recognition", name)(clips)]


def input_of(row):
    return {key: row[key] for key in ("question", "context")} if "question" in row else row["text"]


if __name__ == "__main__":
    task, model_name, file = sys.argv[1:]
    rows = [json.loads(line) for line in Path(file).read_bytes().splitlines()]
    print(json.dumps(globals()[task](model_name, [input_of(row) for row in rows])))
