import json

import pytest

import evallake
from evallake.providers.base import Failure
from evallake.providers.hf.media import read_audio, read_image
from tests.providers.hf import tiny

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")
soundfile = pytest.importorskip("soundfile")


@pytest.mark.parametrize(
    ("mode", "colour", "name", "expected"),
    [
        ("1", 1, "a.png", 255),
        ("L", 90, "a.png", 90),
        ("LA", (90, 0), "a.png", 255),
        ("RGBA", (0, 0, 0, 128), "a.png", 127),
        ("CMYK", (0, 0, 0, 165), "a.tiff", 90),
        ("I;16", 90 * 257, "a.png", 90),
        ("I", 90 * 257, "a.tiff", 90),
        ("F", 90 / 255, "a.tiff", 90),
        ("LAB", (255, 128, 128), "a.tiff", 255),
    ],
)
def test_any_mode_becomes_rgb_on_white(tmp_path, mode, colour, name, expected):
    Image.new(mode, (4, 4), colour).save(tmp_path / name)
    assert read_image(str(tmp_path / name), "white").getpixel((0, 0)) == pytest.approx((expected,) * 3, abs=1)


@pytest.mark.parametrize(("background", "expected"), [("white", 255), ("black", 0), ("none", 90)])
def test_a_palettes_transparent_colour_shows_the_background(tmp_path, background, expected):
    image = Image.new("P", (4, 4), 0)
    image.putpalette([90] * 3)
    image.save(tmp_path / "a.gif", transparency=0)
    assert read_image(str(tmp_path / "a.gif"), background).getpixel((0, 0)) == (expected,) * 3


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(str(tmp_path / "a.jpg"), "white").size == (4, 8)


def test_classes_with_one_name_stay_apart_and_a_bad_file_costs_one_example(tmp_path, predict):
    model = tiny.untrained(
        "ViTForImageClassification",
        image_size=16,
        patch_size=8,
        id2label=dict(enumerate(["crane", "crane", "cat"])),
        **tiny.SMALL,
    )
    folder = tiny.save(
        tmp_path / "model", model, tiny.image_processor("ViT", size={"height": 16, "width": 16})
    )
    Image.new("RGB", (20, 9), "red").save(tmp_path / "red.png")
    (tmp_path / "text.png").write_text("no picture")
    ranked, *failures = predict("imageclassification", folder, ["red.png", "text.png", "absent.png"])
    assert sorted((each["index"], each["label"]) for each in ranked) == [
        (0, "crane"),
        (1, "crane"),
        (2, "cat"),
    ]
    assert sum(each["score"] for each in ranked) == pytest.approx(1)
    assert all(isinstance(failure, Failure) and ".png" in failure.message for failure in failures)
    rows = [{"file": "red.png", "label": each["label"], "class_index": each["index"]} for each in ranked]
    report = evallake.evaluate(f"hf:{folder}", rows, task="imageclassification", top_k=2)
    assert (report.overall["accuracy"], report.overall["top2Accuracy"]) == (1 / 3, 2 / 3)


def tone(seconds, rate):
    return np.sin(2 * np.pi * 440 * np.arange(int(seconds * rate)) / rate) / 2


@pytest.mark.parametrize(
    ("name", "rate", "channels"), [("a.wav", 8000, 1), ("a.flac", 96_000, 6), ("a.mp3", 44_100, 2)]
)
def test_audio_becomes_one_channel_at_the_models_rate(tmp_path, name, rate, channels):
    loudness = np.arange(1, channels + 1) / (channels + 1) * 2
    soundfile.write(tmp_path / name, tone(1, rate)[:, None] * loudness, rate)
    samples = read_audio(str(tmp_path / name), 16_000)
    assert samples[1000:-1000] == pytest.approx(tone(1, 16_000)[1000:-1000], abs=0.03)


@pytest.fixture
def ctc(tmp_path):
    """It hears only a fifth of a second around each frame, so windows can't change what it writes."""
    from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2FeatureExtractor

    (tmp_path / "vocab.json").write_text(
        json.dumps({name: at for at, name in enumerate(["<pad>", "<unk>", *"|abcde"])})
    )
    convolution = {"conv_dim": [8], "conv_kernel": [800], "conv_stride": [800], "feat_extract_norm": "layer"}
    shape = {**tiny.SMALL, "num_hidden_layers": 0, "num_conv_pos_embeddings": 4, **convolution}
    model = tiny.untrained("Wav2Vec2ForCTC", vocab_size=8, **shape)
    # As in the published checkpoints, which must not be taken for untrained ones.
    del model.wav2vec2.masked_spec_embed
    parts = Wav2Vec2CTCTokenizer(tmp_path / "vocab.json"), Wav2Vec2FeatureExtractor(do_normalize=False)
    return tiny.save(tmp_path / "model", model, *parts)


def test_windows_over_a_long_recording_lose_and_repeat_nothing(ctc, predict):
    from transformers import pipeline

    clips = {
        f"{n}.wav": np.random.default_rng(n).uniform(-1, 1, n * 16_000).astype("float32")
        for n in (2, 30, 31, 50, 73)
    }
    for name, samples in clips.items():
        soundfile.write(name, samples, 16_000, "FLOAT")
    whole = [
        found["text"].strip()
        for found in pipeline("automatic-speech-recognition", str(ctc))(list(clips.values()))
    ]
    assert len(whole[-1]) > 500
    assert predict("speechrecognition", ctc, list(clips)) == whole


def test_silence_of_no_length_is_no_words_and_a_bad_file_is_a_failure(ctc, tmp_path, predict):
    soundfile.write("empty.wav", np.zeros(0), 44_100)
    (tmp_path / "text.wav").write_text("no sound")
    empty, text, absent = predict("speechrecognition", ctc, ["empty.wav", "text.wav", "absent.wav"])
    assert empty == ""
    assert "can't be read as WAV" in text.message
    assert "No such file" in absent.message
