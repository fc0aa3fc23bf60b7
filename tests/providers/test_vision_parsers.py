"""The parsers that read page images: LightOnOCR's real classes on a tiny checkpoint, and a served model."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image

from evallake.providers.base import Failure, ProviderError
from evallake.providers.building import build_provider
from evallake.providers.harness import answer, loaded
from evallake.providers.hf.snapshot import resolve
from tests.pdfs import ENCRYPTED, write_pdf
from tests.providers.hf import tiny
from tests.providers.mock_server import completion, mock_server

IMAGE_TOKENS = {"image_token": "<image>", "image_break_token": "<break>", "image_end_token": "<end>"}
WORDS = ["<pad>", "<stop>", *IMAGE_TOKENS.values(), "user", "assistant", "wide", "tall", "page"]
TEMPLATE = (
    "{% for message in messages %}{{ message.role }} {% for part in message.content %}<image>{% endfor %}"
    "{% endfor %}{% if add_generation_prompt %} assistant{% endif %}"
)
SHAPES = {"wide": (300, 100), "tall": (300, 300)}


def parse(name, paths, **options):
    provider = build_provider(name, "parse", options)
    with loaded(provider, name):
        batches = sorted(answer(provider, paths), key=lambda batch: batch.positions[0])
        outputs = provider.read(paths, [output for batch in batches for output in batch.outputs])
    return [getattr(output, "value", output) for output in outputs]


def tiny_processor():
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LightOnOcrProcessor, PreTrainedTokenizerFast

    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, unk_token="<pad>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="<stop>", extra_special_tokens=IMAGE_TOKENS
    )
    images = tiny.image_processor(
        "Pixtral", size={"longest_edge": 84}, patch_size={"height": 28, "width": 28}
    )
    return LightOnOcrProcessor(images, tokenizer, chat_template=TEMPLATE)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Trained for a moment to name a page's shape, so that a test can tell that it saw the page."""
    torch = pytest.importorskip("torch")
    from transformers import LightOnOcrConfig, LightOnOcrForConditionalGeneration

    torch.manual_seed(0)
    # For tensors this small, threads spend far longer waiting for each other than working.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
    small |= {"num_attention_heads": 2}
    text = {"vocab_size": len(WORDS), "num_key_value_heads": 2, "pad_token_id": 0, "eos_token_id": 1}
    config = LightOnOcrConfig(
        vision_config=small | {"image_size": 84, "patch_size": 14}, text_config=small | text, image_token_id=2
    )
    model, processor = LightOnOcrForConditionalGeneration(config), tiny_processor()
    lessons = [
        processor(images=Image.new("RGB", size, "white"), text=f"user <image> assistant {shape} page <stop>")
        for shape, size in SHAPES.items()
    ]
    optimiser = torch.optim.Adam(model.parameters(), lr=0.005)
    for lesson in lessons * 80:
        labels = lesson["input_ids"].clone()
        labels[:, :-3] = -100
        model(**lesson, labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    folder = tmp_path_factory.mktemp("lighton")
    model.to(torch.bfloat16).save_pretrained(folder)
    processor.save_pretrained(folder)
    yield folder
    torch.set_num_threads(threads)


def test_lighton_reads_each_page_and_drops_the_prompt(checkpoint):
    wide, tall = write_pdf("wide.pdf", "", ""), write_pdf("tall.pdf", "", size=SHAPES["tall"])
    locked = write_pdf("locked.pdf", "", trailer=ENCRYPTED)
    first, failure, last = parse("parser.lighton", [wide, locked, tall], model=checkpoint)
    assert (first, last) == (["wide page"] * 2, ["tall page"]) and isinstance(failure, Failure)


def test_lighton_cuts_no_page_in_silence(checkpoint):
    page = [write_pdf("wide.pdf", "")]
    assert parse("parser.lighton", page, model=checkpoint, max_tokens=1)[0].kind == "rejected"
    assert parse("parser.lighton", page, model=checkpoint, max_tokens=1, truncate=True) == [["wide"]]
    assert parse("parser.lighton", page, model=checkpoint, max_tokens=2) == [["wide page"]]


def test_lighton_is_fetched_at_one_commit_which_the_fingerprint_holds(checkpoint, hub):
    commit = hub.add("lightonai/LightOnOCR-1B-1025", checkpoint)
    described = build_provider("parser.lighton", "parse", {}).describe()
    assert (described["revision"], described["dtype"]) == (commit, "bfloat16")
    assert parse("parser.lighton", [write_pdf("wide.pdf", "")]) == [["wide page"]]


def test_a_malformed_token_is_not_quoted(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_madeUp\x0bsecret")
    with pytest.raises(ProviderError, match="HF_TOKEN") as raised:
        resolve("lightonai/LightOnOCR-1B-1025")
    assert "madeUp" not in str(raised.value)


def test_lighton_refuses_a_checkpoint_that_lacks_weights(checkpoint):
    from safetensors.torch import load_file, save_file

    Path("part").mkdir()
    for file in checkpoint.iterdir():
        Path("part", file.name).write_bytes(file.read_bytes())
    weights = load_file(checkpoint / "model.safetensors")
    save_file(
        {name: each for name, each in weights.items() if "vision" not in name}, "part/model.safetensors"
    )
    with pytest.raises(ProviderError, match="no whole LightOnOCR model"):
        parse("parser.lighton", [write_pdf("wide.pdf", "")], model="part")


def image_of(call):
    url = call.body["messages"][0]["content"][0]["image_url"]["url"]
    return Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/png;base64,"))))


def test_a_served_model_is_sent_each_page():
    def describe_image(call):
        image = image_of(call)
        is_blank = image.convert("L").getextrema()[0] == 255
        return "" if is_blank else f"```markdown\n {image.width} by {image.height}\n```"

    Path("broken.pdf").write_text("not a PDF")
    with mock_server(describe_image) as (url, calls):
        paths = [write_pdf("two.pdf", "Ink", ""), "broken.pdf"]
        pages, failure = parse("openai:vision", paths, base_url=url, dpi=144)
    assert pages == [" 600 by 200", ""] and isinstance(failure, Failure)
    assert len(calls) == 2 and "Transcribe" in calls[0].prompt


def test_a_huge_page_is_rendered_smaller_and_may_go_without_a_prompt():
    with mock_server(lambda call: "text\n") as (url, calls):
        poster = write_pdf("poster.pdf", "Ink", size=(14_400, 14_400))
        assert parse("openai:vision", [poster], base_url=url, prompt="") == [["text\n"]]
    assert max(image_of(calls[0]).size) in (5000, 5001) and len(calls[0].body["messages"][0]["content"]) == 1


def test_a_cut_page_fails_its_document_unless_it_is_read_with_truncate():
    replies = iter([completion("whole"), completion("half", "length"), completion("last")])
    paths = [write_pdf("three.pdf", "a", "b", "c")]
    with mock_server(lambda call: next(replies)) as (url, _):
        strict, lenient = (
            build_provider("openai:vision", "parse", {"base_url": url, "truncate": truncate})
            for truncate in (False, True)
        )
        with loaded(strict, "vision"):
            raw = strict.predict(paths)
    failure = strict.read(paths, raw)[0].value
    assert failure.kind == "rejected" and failure.message.startswith("Page 2: ")
    assert strict.describe() == lenient.describe()
    assert lenient.read(paths, raw)[0].value == ["whole", "half", "last"]
