"""The public datasets that the parts read. docs/licences.md says where each pin and licence was found."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evallake.ingest.datasets import Dataset
from evallake.ingest.licences import UNVERIFIED

MASSIVE_51 = (
    *("af", "am", "ar", "az", "bn", "cy", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "hu"),
    *("hy", "id", "is", "it", "ja", "jv", "ka", "km", "kn", "ko", "lv", "ml", "mn", "ms", "my", "nb", "nl"),
    *("pl", "pt", "ro", "ru", "sl", "sq", "sv", "sw", "ta", "te", "th", "tl", "tr", "ur", "vi"),
    *("zh-CN", "zh-TW"),
)
MASSIVE_14 = ("en", "de", "fr", "es", "pt", "ru", "tr", "ar", "hi", "ta", "zh-CN", "ja", "ko", "sw")
XNLI_15 = ("en", "de", "fr", "es", "ru", "tr", "ar", "hi", "ur", "vi", "th", "el", "bg", "zh", "sw")

# That of Laya and Dohnuts, whose protocols the parts follow. No code of the datasets' makers is used.
_TOOLKIT_LICENCE = "Apache-2.0"
_TEST = "test-00000-of-00001.parquet"
_VALIDATION = "validation-00000-of-00001.parquet"
_MASSIVE_CREDIT = "FitzGerald et al. (2022) for Amazon, with labels from SLURP's annotators, in MTEB's copy"
_BANKING_CREDIT = "Casanueva et al. (2020) for PolyAI"


def _on_hub(name: str, place: str, files: str | Iterable[str], licence: str, credit: str) -> Dataset:
    repo, _, pin = place.partition("@")
    return Dataset(
        name=name,
        repo=repo,
        pin=pin,
        files=(files,) if isinstance(files, str) else tuple(files),
        corpus_licence=licence,
        toolkit_licence=_TOOLKIT_LICENCE,
        credit=credit,
    )


def _digests_in(listing: str) -> dict[str, str]:
    """From what `sha256sum` prints. They verify a local copy where the hub can't be asked."""
    lines = Path(__file__).with_name(listing).read_text(encoding="ascii").splitlines()
    return {file: digest for digest, file in map(str.split, lines)}


AG_NEWS = _on_hub(
    "ag_news",
    "fancyzhx/ag_news@eb185aade064a813bc0b7f42de02595523103ca4",
    f"data/{_TEST}",
    "non-commercial",
    "AG's corpus of news articles, in the topics of Zhang, Zhao and LeCun (2015)",
)
EMOTION = _on_hub(
    "emotion",
    "dair-ai/emotion@cab853a1dbdf4c42c2b3ef2173804746df8825fe",
    f"split/{_TEST}",
    "research-only",
    "Saravia et al. (2018)",
)
MTEB_BANKING77 = _on_hub(
    "mteb_banking77",
    "mteb/banking77@18072d2685ea682290f7b8924d94c62acc19c0b2",
    f"data/{_TEST}",
    "CC-BY-4.0",
    f"{_BANKING_CREDIT}, in MTEB's copy",
)
SUPPORT_TICKETS = _on_hub(
    "customer-support-tickets",
    "Tobi-Bueck/customer-support-tickets@ddf1c81a5475992c4fa6752bf1e8b4e31f07bbeb",
    # The first of the split's three files, which holds the rows that are taken.
    "aa_dataset-tickets-multi-lang-5-2-50-version.csv",
    "CC-BY-NC-4.0",
    "Tobi-Bueck",
)
ENRON_SPAM = _on_hub(
    "enron_spam",
    "SetFit/enron_spam@1916f66c89d52221ae33eb57d44498b4f3a5df22",
    "test.jsonl",
    UNVERIFIED,
    "Metsis, Androutsopoulos and Paliouras (2006), in SetFit's copy",
)
PHISHING = _on_hub(
    "phishing-email-dataset",
    "zefang-liu/phishing-email-dataset@34085a032c123ca237f314a01a67909cdea35e34",
    "Phishing_Email.csv",
    "LGPL-3.0",
    "Phishing Email Detection by Cyber Cop on Kaggle, in zefang-liu's copy",
)
TOXIC_CHAT = _on_hub(
    "toxic-chat",
    "lmsys/toxic-chat@29df8e4dba60e1f4af4b4075c0705c5b313548a8",
    "data/0124/toxic-chat_annotation_test.csv",
    "CC-BY-NC-4.0",
    "Lin et al. (2023) for LMSYS",
)
MS_MARCO = _on_hub(
    "ms_marco",
    "microsoft/ms_marco@a47ee7aae8d7d466ba15f9f0bfac3b3681087b3a",
    f"v1.1/{_VALIDATION}",
    "research-only",
    "Microsoft",
)
GSM8K = _on_hub(
    "gsm8k",
    "openai/gsm8k@740312add88f781978c0658806c59bc2815b9866",
    f"main/{_TEST}",
    "MIT",
    "Cobbe et al. (2021) for OpenAI",
)
MBPP = _on_hub(
    "mbpp",
    "google-research-datasets/mbpp@4bb6404fdc6cacfda99d4ac4205087b89d32030c",
    f"full/{_TEST}",
    "CC-BY-4.0",
    "Austin et al. (2021) for Google",
)
TYPED_DECISIONS = _on_hub(
    "typed-decisions",
    "LocalLLaMA/typed-decisions@ea9306458d6e9563628369a3d1e72e362fb381d2",
    f"all/{_TEST}",
    "Apache-2.0",
    "LocalLLaMA, with labels from a teacher model",
)
MASSIVE_INTENT = replace(
    _on_hub(
        "amazon_massive_intent",
        "mteb/amazon_massive_intent@940fd47a81eaa7f2cc7b129674d945d618ac38c2",
        (f"test/{language}.json.gz" for language in MASSIVE_51),
        "CC-BY-4.0",
        _MASSIVE_CREDIT,
    ),
    digests=_digests_in("massive_intent.sha256"),
)
MASSIVE_SCENARIO = _on_hub(
    "amazon_massive_scenario",
    "mteb/amazon_massive_scenario@58871793b91addb7c5f7afff26ccf08737fb6697",
    (f"test/{language}.json.gz" for language in MASSIVE_14),
    "CC-BY-4.0",
    _MASSIVE_CREDIT,
)
XNLI = _on_hub(
    "xnli",
    "facebook/xnli@b8dd5d7af51114dbda02c0e3f6133f332186418e",
    (f"{language}/{_TEST}" for language in XNLI_15),
    "CC-BY-NC-4.0",
    "Conneau et al. (2018)",
)
SST5 = _on_hub(
    "sst5",
    "SetFit/sst5@e51bdcd8cd3a30da231967c1a249ba59361279a3",
    "test.jsonl",
    UNVERIFIED,
    "Socher et al. (2013), in SetFit's copy",
)
PROMPT_INJECTIONS = _on_hub(
    "prompt-injections",
    "deepset/prompt-injections@4f61ecb038e9c3fb77e21034b22511b523772cdd",
    "data/test-00000-of-00001-701d16158af87368.parquet",
    "Apache-2.0",
    "deepset",
)
BOOLQ = _on_hub(
    "boolq",
    "google/boolq@35b264d03638db9f4ce671b711558bf7ff0f80d5",
    f"data/{_VALIDATION}",
    "CC-BY-SA-3.0",
    "Clark et al. (2019)",
)
A_OKVQA = _on_hub(
    "A-OKVQA",
    "HuggingFaceM4/A-OKVQA@d1b0efa3a436e9101dfbde3752db7607da696c35",
    "data/validation-00000-of-00001-b2bd0de231b6326a.parquet",
    UNVERIFIED,
    "Schwenk et al. (2022), with images from COCO",
)
SCIENCE_QA = _on_hub(
    "ScienceQA",
    "derek-thomas/ScienceQA@f18b0a70359ebfb41f658fd564208d0355b013f4",
    "data/test-00000-of-00001-f0e719df791966ff.parquet",
    "CC-BY-NC-SA-4.0",
    "Lu et al. (2022)",
)
VQA_V2 = _on_hub(
    "VQAv2",
    "lmms-lab-encoder/VQAv2@32665d35052eb4a6d4414851c3c829a72754915a",
    (f"data/validation-{shard:05}-of-00068.parquet" for shard in range(68)),
    # The annotations are CC-BY-4.0, but each image has the terms of its photographer.
    UNVERIFIED,
    "Goyal et al. (2017), with images from COCO",
)
BANKING77 = Dataset(
    name="banking77",
    repo="PolyAI-LDN/task-specific-datasets",
    repo_type="github",
    pin="57ec275d8078af65b7731c2a98be812d844a6d6b",
    files=("banking_data/test.csv", "banking_data/categories.json"),
    digests={
        "banking_data/test.csv": "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
        "banking_data/categories.json": "53261da888122daf2d120d925458631d9619e15d82e56052e7a42e535ce32b63",
    },
    corpus_licence="CC-BY-4.0",
    toolkit_licence=_TOOLKIT_LICENCE,
    credit=_BANKING_CREDIT,
)

SOURCES = {
    dataset.name: dataset
    for dataset in (
        *(AG_NEWS, EMOTION, MTEB_BANKING77, SUPPORT_TICKETS, ENRON_SPAM, PHISHING, TOXIC_CHAT, MS_MARCO),
        *(GSM8K, MBPP, TYPED_DECISIONS, MASSIVE_INTENT, MASSIVE_SCENARIO, XNLI, SST5, PROMPT_INJECTIONS),
        *(BANKING77, BOOLQ, A_OKVQA, SCIENCE_QA, VQA_V2),
    )
}
