"""How many clicks and keys label 300 flower photos on the review page, and how quick it is with 5,000 pictures."""

import csv
import random
import shutil
import time
from collections import Counter
from itertools import groupby
from pathlib import Path

import common
import cv2
from playwright.sync_api import Page, sync_playwright

PHOTOS, MANY = 300, 5000
SCREEN = 30  # Cards that the user judges a run by.


def runs_of(truths: list[str]) -> list[tuple[str, int]]:
    """Each run's class and its last card. A few strays do not end a run."""
    around = (truths[max(at - SCREEN // 4, 0) : at + SCREEN // 4 + 1] for at in range(len(truths)))
    commonest = [Counter(some).most_common(1)[0][0] for some in around]
    return [(name, max(places)) for name, places in groupby(range(len(truths)), commonest.__getitem__)]


def label(page: Page, truths: list[str]) -> int:
    """Labels the runs, and then mends the strays class by class. Typing a class's name counts as one action."""
    cards, classes, given, actions = page.locator("#labelling figure"), sorted(set(truths)), list[str](), 0
    for name in classes:
        page.fill("#class-name", name)
        page.keyboard.press("Enter")
        actions += 2
    for name, last in runs_of(truths):
        cards.nth(last).click(modifiers=["Shift"])
        page.keyboard.press(str(classes.index(name) + 1))
        given += [name] * (last + 1 - len(given))
        actions += 2
    for key, name in enumerate(classes, 1):
        strays = [at for at, truth in enumerate(truths) if truth == name != given[at]]
        for at in strays:
            cards.nth(at).click(modifiers=["Control"] if at != strays[0] else [])
        if strays:
            page.keyboard.press(str(key))
            actions += len(strays) + 1
    return actions + 1  # The download.


def opened(page: Page, folder: Path) -> tuple[float, float]:
    """The seconds that making the page took, and opening it."""
    seconds = common.command("predict", folder / "new", "--review_dir", folder / "review").seconds
    started = time.perf_counter()
    page.goto((folder / "review/review.html").resolve().as_uri())
    return seconds, time.perf_counter() - started


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--seeds", type=int, nargs="*", default=(1, 2, 3))
    parser.add_argument("--many", type=int, default=MANY)
    flags = parser.parse_args()
    photos = sorted(common.unpacked(flags.data / "flowers.zip", flags.work_dir).glob("images/*/*/*"))
    work, rows = flags.work_dir / "labelling", []
    shutil.rmtree(work, ignore_errors=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        for seed in flags.seeds:
            folder, truth = work / str(seed), {}
            (folder / "new").mkdir(parents=True)
            for number, photo in enumerate(random.Random(seed).sample(photos, PHOTOS)):
                truth[Path(shutil.copy(photo, folder / f"new/{number}.jpg")).name] = photo.parent.name
            seconds, _ = opened(page, folder)
            actions = label(page, [truth[name] for name in page.locator("figcaption small").all_text_contents()])
            with page.expect_download() as coming:
                page.click("#download")
            table = csv.DictReader(Path(coming.value.path()).read_text("utf-8-sig").splitlines())
            right = sum(row["label"] == truth[Path(row["file"]).name] for row in table)
            rows.append([seed, f"{seconds:.0f} s", actions, f"{right} of {PHOTOS}"])
        common.print_table(("Sample", "Making the page", "Actions", "Right"), rows)
        if not flags.many:
            return

        (work / "many/new").mkdir(parents=True)
        for number in range(flags.many):
            pixels = cv2.imread(photos[number % len(photos)])
            cv2.imwrite(work / f"many/new/{number}.jpg", pixels[number // len(photos) * 9 :])
        making, opening = opened(page, work / "many")
        page.fill("#class-name", "a")
        page.keyboard.press("Enter")
        started = time.perf_counter()
        for _ in range(50):
            page.keyboard.press("a")
        each = f"{20 * (time.perf_counter() - started):.0f} ms"
        row = flags.many, f"{making:.0f} s", f"{opening:.1f} s", each
        common.print_table(("Pictures", "Making the page", "Opening it", "A key"), [row])


if __name__ == "__main__":
    main()
