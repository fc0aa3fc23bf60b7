"""Image and audio files, as the arrays that models take."""

from typing import TYPE_CHECKING, Any, Literal

from evallake.ingest.errors import InputError

if TYPE_CHECKING:
    from numpy import ndarray

Background = Literal["white", "black", "gray", "none"]


def read_image(path: str, background: Background) -> Any:
    """Decode an image, upright and in RGB.

    With the background `none`, whatever colours lie under its transparent parts show.
    """
    from PIL import Image, ImageOps

    with Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
    if image.mode.startswith(("I", "F")):
        image = _in_eight_bits(image)
    if background != "none" and image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, background), image.convert("RGBA"))
    return image.convert("RGB")


def read_audio(path: str, rate: int) -> "ndarray":
    """The mean of the channels, at `rate` samples a second."""
    import soundfile
    import soxr

    # Python's error for a missing file says so. libsndfile's says "System error".
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            channels, own_rate = soundfile.read(file, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path} can't be read as WAV, FLAC, MP3 or Ogg: {error.error_string}") from None
    samples: ndarray = channels.mean(axis=1)
    return samples if own_rate == rate else soxr.resample(samples, own_rate, rate)


def audio_seconds(path: str) -> float:
    """A recording's length, from its header. 0 for an unreadable file, which fails later, when it is read."""
    import soundfile

    try:
        return float(soundfile.info(path).duration)
    except soundfile.SoundFileError:
        return 0


def _in_eight_bits(image: Any) -> Any:
    """Scale a deeper image to 8 bits. Pillow would clip it at 255, which turns a 16-bit picture white."""
    import numpy as np
    from PIL import Image

    values = np.asarray(image, dtype=np.float32)
    peak = values.max(initial=0)
    white = (
        65_535
        if image.mode.startswith("I;16") or peak > 255
        else 1
        if image.mode == "F" and peak <= 1
        else 255
    )
    return Image.fromarray((values * (255 / max(white, peak))).round().clip(0, 255).astype(np.uint8))
