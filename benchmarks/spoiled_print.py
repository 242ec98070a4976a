"""Drawing codes, clean and spoiled. It shares no code and no font with what the reader is trained on."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

# From Debian's fonts-freefont-ttf, fonts-go, fonts-firacode and fonts-cantarell.
_FONTS = (
    "FreeSans",
    "FreeSansBold",
    "FreeMonoBold",
    "FreeSerif",
    "Go-Regular",
    "Go-Mono",
    "FiraCode-Regular",
    "Cantarell-Bold",
)
_SIZE = 640, 400
_NO_TEXT = "?"  # The truth of print that no text describes, so that any `ok` is wrong.


@dataclass
class Scene:
    random: Random
    font: ImageFont.FreeTypeFont
    rows: list[str]
    ink: Image.Image
    left: int = 0
    top: int = 0

    @staticmethod
    def new(random: Random, rows: int = 1) -> "Scene":
        name = random.choice(_FONTS)
        font = ImageFont.truetype(next(Path("/usr/share/fonts").rglob(f"{name}.?tf")), random.randint(24, 44))
        texts = [code(random) for _ in range(rows)]
        return Scene(random, font, texts, Image.new("L", _SIZE), random.randint(70, 120), random.randint(90, 160))

    @property
    def size(self) -> int:
        return int(self.font.size)

    def write(self, text: str, row: float = 0, after: str = "", shade: int = 255) -> None:
        place = self.left + self.font.getlength(after), self.top + 1.3 * row * self.size
        ImageDraw.Draw(self.ink).text(place, text, shade, self.font, features=["-calt", "-liga"])

    def print(self) -> str:
        for number, text in enumerate(self.rows):
            self.write(text, number)
        return "\n".join(self.rows)

    def box(self, index: int | None = None, row: int = 0) -> tuple[int, int, int, int]:
        """Of a row, or of one of its characters."""
        text = self.rows[row] + "8"
        start, end = (0, len(text) - 1) if index is None else (index, index + 1)
        left, right = (round(self.left + self.font.getlength(text[:at])) for at in (start, end))
        _, top, _, foot = np.array(self.font.getbbox("8")) + self.top + 1.3 * row * self.size
        return left, round(top) - 2, right, round(foot) + 2

    def any_character(self) -> tuple[int, int, int, int]:
        return self.box(self.random.choice([at for at, one in enumerate(self.rows[0]) if one.isalnum()]))

    def blur(self, box: tuple[int, ...]) -> None:
        box = box[0] - 3, box[1] - 5, box[2] + 3, box[3] + 5
        self.ink.paste(self.ink.crop(box).filter(ImageFilter.GaussianBlur(self.size / 5)), box[:2])

    def photograph(self, is_crop: bool = False) -> np.ndarray:
        random, ink = self.random, self.ink
        if is_crop:
            margin = round(self.size * random.uniform(0.2, 0.5))
            ink = ImageOps.expand(ink.crop(ink.getbbox()), margin)
        else:
            ink = ink.rotate(random.gauss(0, 2), Image.Resampling.BICUBIC)
        amount = np.asarray(ink.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1)))) / 255
        paper, colour = random.sample((random.randint(170, 235), random.randint(20, 80)), 2)
        noise = np.random.default_rng(random.getrandbits(32)).normal(0, random.uniform(1, 6), amount.shape)
        return (paper + (colour - paper) * amount + noise).clip(0, 255).astype(np.uint8)


def code(random: Random) -> str:
    """Each 9 of a form stands for a digit, and each @ for a capital."""
    form = random.choice(
        ("LOT @99", "REF @9999", "EXP 99/2029", "SN 9999999", "@@-9999", "99.99.2027", "@9@9-99@", "B:@99@9")
    )
    pools = {"9": string.digits, "@": "ABCDEFGHJKLMNPRSTUVWXYZ"}
    return "".join(random.choice(pools.get(one, one)) for one in form)


def _covered(shape: str, where: Callable[[Scene], tuple[int, ...]]) -> Callable[[Scene], str]:
    def draw(scene: Scene) -> str:
        scene.print()
        getattr(ImageDraw.Draw(scene.ink), shape)(where(scene), 255)
        return _NO_TEXT

    return draw


def _wiped_character(scene: Scene) -> str:
    text = scene.print()
    scene.blur(scene.any_character())
    return text


def _wiped_row(scene: Scene) -> str:
    scene.rows.append(code(scene.random))
    text = scene.print()
    scene.blur(scene.box(row=scene.random.randrange(2)))
    return text


def _half_character(scene: Scene) -> str:
    text, (left, top, right, foot) = scene.print(), scene.any_character()
    scene.ink.paste(
        0, scene.random.choice(((left, top, right, (top + foot) // 2), (left, (top + foot) // 2, right, foot)))
    )
    return text


def _half_row(scene: Scene) -> str:
    scene.rows.append(code(scene.random))
    text, (left, top, right, foot) = scene.print(), scene.box(row=1)
    scene.ink.paste(0, (left, (top + foot) // 2, right, foot + 9))
    return text


def _faded(scene: Scene) -> str:
    text, box = scene.print(), scene.any_character()
    scene.ink.paste(scene.ink.crop(box).point(lambda value: value // 4), box[:2])
    return text


def _faded_row(scene: Scene) -> str:
    scene.write(second := code(scene.random), 1, shade=70)
    return f"{scene.print()}\n{second}"


def _overprinted(scene: Scene) -> str:
    index = len(scene.rows[0]) - scene.random.randint(1, 2)
    scene.write(scene.random.choice("XKWZ"), after=scene.rows[0][:index])
    scene.print()
    return _NO_TEXT


def _doubled(scene: Scene) -> str:
    text = scene.print()
    scene.ink = ImageChops.lighter(scene.ink, ImageChops.offset(scene.ink, scene.size // 4, scene.size // 6))
    return text


def _struck_out(scene: Scene) -> str:
    text, (left, top, right, foot) = scene.print(), scene.box()
    ImageDraw.Draw(scene.ink).line((left, (top + foot) / 2, right, (top + foot) / 2), 255, scene.size // 7)
    return text


def _with_rows(change: Callable[[str, Random], list[str]]) -> Callable[[Scene], str]:
    def draw(scene: Scene) -> str:
        scene.rows = change(scene.rows[0], scene.random)
        return scene.print()

    return draw


def _swapped(others: str) -> Callable[[Scene], str]:
    """These fonts have every such character."""

    def draw(scene: Scene) -> str:
        scene.font = ImageFont.truetype(next(Path("/usr/share/fonts").rglob("FreeSans.ttf")), scene.size)
        index = scene.random.randrange(len(scene.rows[0]) + 1)
        scene.rows[0] = scene.rows[0][:index] + scene.random.choice(others) + scene.rows[0][index:]
        return scene.print()

    return draw


def _second_code(degrees: float) -> Callable[[Scene], str]:
    def draw(scene: Scene) -> str:
        other = Scene(scene.random, scene.font, [code(scene.random)[:7]], Image.new("L", _SIZE))
        other.print()
        turned = other.ink.crop(other.ink.getbbox()).rotate(degrees, Image.Resampling.BICUBIC, expand=True)
        scene.top = 40
        scene.ink.paste(turned, (_SIZE[0] - turned.width - 60, _SIZE[1] - turned.height - 40))
        return f"{scene.print()}\n{other.rows[0]}"

    return draw


def _past_the_edge(side: str) -> Callable[[Scene], str]:
    def draw(scene: Scene) -> str:
        beyond = round(scene.size * scene.random.uniform(0.4, 2))
        if side == "foot":
            scene.rows.append(code(scene.random))
            scene.top = _SIZE[1] - round(scene.size * scene.random.uniform(1.3, 1.9))
        else:
            scene.left = -beyond if side == "left" else _SIZE[0] + beyond - round(scene.font.getlength(scene.rows[0]))
        return scene.print()

    return draw


def _mirrored(scene: Scene) -> str:
    scene.print()
    scene.ink = ImageOps.mirror(scene.ink)
    return _NO_TEXT


def _turned_digits(degrees: int) -> Callable[[Scene], str]:
    def draw(scene: Scene) -> str:
        scene.rows, scene.left = ["".join(scene.random.choices("0689", k=4))], 260
        text = scene.print()
        scene.ink = scene.ink.rotate(degrees)
        return text

    return draw


# Each draws into the scene, and returns the whole text.
IN_CROPS_TOO: dict[str, Callable[[Scene], str]] = {
    "A round blot on a character": _covered("ellipse", Scene.any_character),
    "A square blot on a character": _covered("rectangle", Scene.any_character),
    "A blot after the last character": _covered("ellipse", lambda scene: scene.box(len(scene.rows[0]))),
    "A wiped character": _wiped_character,
    "Half a character": _half_character,
    "A faded character": _faded,
    "Two characters in one place": _overprinted,
    "Printed twice": _doubled,
    "Struck out": _struck_out,
    "A wiped row": _wiped_row,
    "Half a row": _half_row,
    "A faded row": _faded_row,
    "A row of one character": _with_rows(lambda text, random: random.sample([text, random.choice("2347AKX")], 2)),
    "A digit behind a gap": _with_rows(
        lambda text, random: [text + " " * random.randint(3, 6) + random.choice("2347")]
    ),
    "A minus sign apart": _with_rows(lambda _, random: [f"-{' ' * random.randint(1, 2)}{random.uniform(1, 99):.2f}"]),
    "An accented letter": _swapped("ÄÉÑÖÜŠŽÇÅ"),
    "A sign": _swapped("€£°±µØ"),
    "A character of another script": _swapped("ЖЯДΩΣЩ№½∆Ѣ"),
    "Mirrored": _mirrored,
    "Digits upside down": _turned_digits(180),
}
IN_FRAMES: dict[str, Callable[[Scene], str]] = {
    "Digits sideways": _turned_digits(90),
    "A second code upside down": _second_code(180),
    "A second code sideways": _second_code(90),
    "A second code at a slant": _second_code(35),
    "Past the left edge": _past_the_edge("left"),
    "Past the right edge": _past_the_edge("right"),
    "A row past the lower edge": _past_the_edge("foot"),
}
