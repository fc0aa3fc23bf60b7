"""Checkpoints of the real architectures, trained for a few steps to find two couples among filler words."""

import random
import string

import torch
from transformers import BertTokenizer, DebertaV2Config, DebertaV2Model

HEADS, TAILS = ("Ada", "张三"), ("Bob Gray", "李四")
FILLER = ("the", "rain", "fell", "on", "a", "quiet", "hill", ",", ".", *"今天下雨了。")
_PIECES = (*string.ascii_lowercase, *string.digits)
_WORDS = (
    *FILLER,
    "ada",
    "bob",
    "gray",
    *"张三李四",
    "person",
    "spouse",
    "head",
    "tail",
    "entities",
    *_PIECES,
)


def build_encoder(folder):
    """DeBERTa, as in the published checkpoints: it takes any length without complaint."""
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *dict.fromkeys(_WORDS),
        *(f"##{c}" for c in _PIECES),
    ]
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    config = DebertaV2Config(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        relative_attention=True,
        position_biased_input=False,
        position_buckets=8,
        pos_att_type=["c2p", "p2c"],
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    encoder = DebertaV2Model(config)
    # The markers of a head and a tail differ only by their neighbours, so attention must see position from the start.
    torch.nn.init.normal_(encoder.encoder.rel_embeddings.weight, std=3)
    encoder.save_pretrained(folder)
    return folder


def build_gliner(encoder, folder):
    from gliner import GLiNER, GLiNERConfig

    torch.manual_seed(0)
    config = GLiNERConfig(model_name=str(encoder), hidden_size=32, max_width=3, dropout=0, num_rnn_layers=0)
    model = GLiNER.from_config(config)
    collate = model.data_collator_class(
        model.config, data_processor=model.data_processor, prepare_labels=True
    )

    def loss(sentences):
        rows = [
            {"tokenized_text": words, "ner": [(start, end - 1, "person") for start, end in names]}
            for words, names in sentences
        ]
        return model(**collate(rows, entity_types=[["person"]] * len(rows))).loss

    _train(model, loss, steps=200)
    model.save_pretrained(folder, safe_serialization=True)
    return folder


def build_gliner2(encoder, folder, architecture):
    from gliner2 import AutoExtractor, ExtractorConfig

    torch.manual_seed(0)
    heads = {
        "span": {"max_width": 3},
        "boundary": {
            "boundary_head": {"boundary_dim": 16, "pair_dim": 16, "enable_records": False, "dropout": 0}
        },
    }
    config = ExtractorConfig(model_name=str(encoder), architecture=architecture, **heads[architecture])
    model = AutoExtractor.from_config(config)
    sampling = model.processor.sampling_config
    sampling.synthetic_entity_label_prob = sampling.swap_head_tail_prob = 0

    def loss(sentences):
        rows = []
        for words, names in sentences:
            head, tail = (" ".join(words[start:end]) for start, end in names)
            schema = {
                "entities": {"person": [head, tail]},
                "relations": [{"spouse": {"head": head, "tail": tail}}],
            }
            rows.append((" ".join(words), schema))
        return model(model.processor.collate_fn_train(rows, architecture=architecture))["total_loss"]

    _train(model, loss, steps=200)
    model.save_pretrained(str(folder))
    return folder


def _sentence(dice):
    words, names = [], []
    for name in (dice.choice(HEADS), dice.choice(TAILS)):
        words += dice.choices(FILLER, k=dice.randint(0, 12))
        parts = name.split() if name.isascii() else list(name)
        names.append((len(words), len(words) + len(parts)))
        words += parts
    return words + dice.choices(FILLER, k=dice.randint(0, 12)), names


def _train(model, loss, steps):
    dice = random.Random(0)
    random.seed(0)
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    model.train()
    for _ in range(steps):
        optimizer.zero_grad()
        loss([_sentence(dice) for _ in range(8)]).backward()
        optimizer.step()
    model.eval()
