"""What a picture holds beside its particles: letters, scale bars, data bars and the walls of a cell."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from unseen.core.types import Mask, Samples

from ..chance import Chance

FACES = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "STIXGeneral", "STIXGeneralBol", "DejaVuSansMono")
LETTERS = "abcdefghoABCDEFGOI"
LENGTHS = ("1", "2", "5", "1.0", "20", "50", "100", "200", "500", "60", "80")
READINGS = (
    "HV 5.00 kV",
    "WD 8.6 mm",
    "Mag = 20.00 K X",
    "SEI",
    "x10,000",
    "det ETD",
    "09:40:08",
    "SiO2",
    "80°",
)


def annotated(chance: Chance, pixels: Samples) -> tuple[Samples, Mask]:
    """Return a picture of bytes with some captions on it, and where they hide what lay there."""
    side = len(pixels)
    picture = Image.fromarray(pixels)
    hidden = Image.new("1", picture.size)
    pen, cover = ImageDraw.Draw(picture), ImageDraw.Draw(hidden)
    for _ in range(chance.integers(1, 3)):
        shade = int(chance.choice([chance.integers(0, 30), chance.integers(235, 256)]))
        ink, paper = (shade,) * 3, (255 - shade,) * 3
        if chance.happens(0.08):
            ink = tuple(255 * int(bit) for bit in chance.permutation([1, 0, chance.integers(2)]))
        kind = chance.one_of(letter=3, scale=4, data=2, wall=1)
        size = chance.scale(4, 24) if kind == "data" else chance.scale(5, 60)
        x, y = chance.uniform(-0.05, 0.85, 2) * side
        font = _font(chance, size)
        if kind == "wall":
            reach = side * chance.scale(0.6, 8)
            x, y = (
                side / 2
                + reach * np.array([np.cos(turn := chance.uniform(0, 7)), np.sin(turn)])
                + chance.normal(0, side / 5, 2)
            )
            box = x - reach, y - reach, x + reach, y + reach
            thickness = int(chance.scale(1, 8) if chance.happens(0.5) else side)
            outside = (box[0] - thickness, box[1] - thickness, box[2] + thickness, box[3] + thickness)
            pen.ellipse(outside, outline=(int(chance.integers(60)),) * 3, width=thickness)
            cover.ellipse(outside, outline=1, width=thickness * (thickness == side))
        elif kind == "data":
            top = chance.uniform(0.6, 0.95) * side
            pen.rectangle((0, top, side, side), paper)
            cover.rectangle((0, top, side, side), 1)
            pen.rectangle((x, top + 2, x + 8 * size, top + 2 + size * chance.scale(0.05, 0.4)), ink)
            for line in np.arange(top + 2, side, 1.3 * size):
                pen.text((-x / 2, line), "   ".join(chance.choice(READINGS, 8)), ink, font)
        else:
            text = chance.choice(["{}", "({})", "{})"]).format(chance.choice(list(LETTERS)))
            if kind == "scale":
                text = f"{chance.choice(LENGTHS)} {chance.choice(['nm', 'µm', 'mm'])}"
            left, top, right, bottom = pen.textbbox((x, y), text, font)
            if chance.happens(0.3):
                margin = size * chance.uniform(0.1, 0.5)
                plate = left - margin, top - margin, right + margin, bottom + 2 * margin
                pen.rectangle(plate, paper)
                cover.rectangle(plate, 1)
            pen.text((x, y), text, ink, font)
            if kind == "scale":
                top = bottom + 0.2 * size if chance.happens(0.7) else top - 0.5 * size
                overhang = (right - left) * (chance.scale(0.3, 3) - 0.5)
                pen.rectangle(
                    (left - overhang, top, right + overhang, top + size * chance.scale(0.05, 0.4)), ink
                )
    return np.asarray(picture), np.asarray(hidden)


def _font(chance: Chance, size: float) -> ImageFont.FreeTypeFont:
    """Matplotlib, which the package needs anyway, brings these."""
    library = find_spec("matplotlib")
    fonts = Path((library and library.origin) or "").parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(fonts / f"{chance.choice(FACES)}.ttf", size)
