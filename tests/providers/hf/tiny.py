"""Checkpoints small enough to build in a test. Imports are late, so that tests skip without torch."""

import random

WORDS = "the a b cat dog sat ran on in mat Jane Doe Berlin Acme ##s ##ing , . ? who first last".split()  # noqa: SIM905
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


def sentences(count, longest=12):
    dice = random.Random(0)
    return [" ".join(dice.choices(WORDS[:10], k=dice.randint(1, longest))) for _ in range(count)]


def wordpiece(words=WORDS, **settings):
    from transformers import BertTokenizer

    vocab = {word: at for at, word in enumerate([*SPECIAL, *words])}
    return BertTokenizer(vocab=vocab, do_lower_case=False, **settings)


def unigram(pieces):
    """Like XLM-RoBERTa's, it ends words at spaces alone."""
    from transformers import XLMRobertaTokenizer

    special = [(name, 0.0) for name in ("<s>", "<pad>", "</s>", "<unk>")]
    return XLMRobertaTokenizer(vocab=[*special, *((piece, -1.0) for piece in pieces), ("<mask>", 0.0)])


def byte_level():
    """Like RoBERTa's, it puts no space before a separate word. A space and one letter make a token."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaTokenizer

    letters = "abJB"
    names = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "<mask>",
        *sorted(ByteLevel.alphabet()),
        *(f"Ġ{c}" for c in letters),
    ]
    return RobertaTokenizer(
        vocab={name: at for at, name in enumerate(names)}, merges=[("Ġ", c) for c in letters]
    )


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def untrained(kind, **config):
    """Weights that are large enough for the outputs to depend on the input."""
    import torch
    import transformers

    torch.manual_seed(0)
    model = getattr(transformers, kind)
    return model(model.config_class(**{"initializer_range": 1.0, **config})).eval()


def classifier(folder, kind="BertForSequenceClassification", **config):
    tokenizer = wordpiece()
    config = {**SMALL, "max_position_embeddings": 32, "id2label": dict(enumerate("xyz")), **config}
    return save(folder, untrained(kind, vocab_size=len(tokenizer), **config), tokenizer)


def lookup(folder, kind, tokenizer, columns, **config):
    """A BERT with no layers, whose logit `i` is high for the tokens `columns[i]` wherever they stand."""
    import torch

    size = len(tokenizer)
    shape = {
        "hidden_size": size,
        "num_hidden_layers": 0,
        "num_attention_heads": 1,
        "max_position_embeddings": 16,
    }
    model = untrained(kind, vocab_size=size, **shape, **config)
    head = model.qa_outputs if hasattr(model, "qa_outputs") else model.classifier
    with torch.no_grad():
        for weight in model.parameters():
            weight.zero_()
        model.bert.embeddings.LayerNorm.weight.fill_(1)
        model.bert.embeddings.word_embeddings.weight.copy_(torch.eye(size))
        for column, tokens in enumerate(columns):
            head.weight[column, tokenizer.convert_tokens_to_ids(tokens)] = 1
    return save(folder, model, tokenizer)


def tagger(folder, labels, tokenizer=None, otherwise="O"):
    """`labels` lists the tokens that get each label."""
    tokenizer = tokenizer or wordpiece()
    rest = sorted(tokenizer.get_vocab().keys() - {token for tokens in labels.values() for token in tokens})
    names = dict(enumerate([otherwise, *labels]))
    return lookup(folder, "BertForTokenClassification", tokenizer, [rest, *labels.values()], id2label=names)


def image_processor(family, **settings):
    """The one that needs only Pillow, which had the plain name in transformers 5.0."""
    import transformers

    name = f"{family}ImageProcessor"
    return (getattr(transformers, f"{name}Pil", None) or getattr(transformers, name))(**settings)
