"""Seeded segments made of what tokenisers and `lower` disagree on."""

import random

_ASCII = "a b the The cat CAT x 1 5 1990 3.5 1,000 e.g. it's well-known 2-3 (hi) $ % _ \\ / .. . , - ' \""
_MARKUP = "<skipped> &amp; &quot; &lt; &gt; &amp;lt; [Music]"
_CASED = "İ ı I ß ẞ ǅ Σ ΟΔΟΣ Σ. σ ª ʰ é e\u0301 привет ٣ ½ ①"
_OTHER = "好 天气 ， 。 “ … ひら カナ ｶ 한국 ไทย 𠀀 😀 👨\u200d👩 € ™ « ¿ \u200b \ufeff \x00"
PIECES = " ".join([_ASCII, _MARKUP, _CASED, _OTHER]).split(" ")
GAPS = [*" " * 14, *[""] * 5, "  ", "-\n", " \u2028", *"\t\n\r\x0b\x1c\x85\xa0\u3000"]


def related_texts(seed, count, versions, sizes=(0, 1, 2, 3, 5, 8, 12, 20)):
    """`count` lists, each of `versions` altered copies of one text."""
    dice = random.Random(seed)

    def units(size, pieces):
        return [dice.choice(GAPS) + dice.choice(pieces) for _ in range(size)]

    def altered(original, pieces):
        kept = [units(dice.randrange(3), pieces) if dice.random() < 0.2 else [unit] for unit in original]
        return "".join(unit for run in kept for unit in run) + dice.choice(["", "", dice.choice(GAPS)])

    groups = []
    for _ in range(count):
        # A small vocabulary makes n-grams repeat.
        pieces = dice.sample(PIECES, dice.choice([2, 4, 30]))
        original = units(dice.choice(sizes), pieces)
        groups.append([altered(original, pieces) for _ in range(versions)])
    return groups
