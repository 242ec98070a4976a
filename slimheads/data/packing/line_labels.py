"""Lines' texts -> an alphabet and label numbers."""

import string
from collections import Counter
from collections.abc import Iterable

from slimheads.core.task import Head, label_rows
from slimheads.core.watcher import Watcher
from slimheads.data.options import PackOptions
from slimheads.data.packing.groups import numbered
from slimheads.data.packing.heads import MAX_CLASSES, Labelled
from slimheads.data.sources.examples import Listing
from slimheads.data.sources.strings import text_fault
from slimheads.support.errors import UserError

_COMMON_SHARE, _COMMON_COUNT = 0.02, 8
# Who prints so many of a family prints the rest. Codes often do without I, O and Q, for their likeness to digits.
_FAMILIES = ((string.digits, 5), ("ABCDEFGHJKLMNPRSTUVWXYZ", 12))


def label(listing: Listing, options: PackOptions, watcher: Watcher) -> Labelled:
    if options.heads or options.good_class:
        raise UserError("`heads` and `good_class` are for classes, not for lines. Leave them out.")
    texts = [example.labels[0] or "" for example in listing.examples]
    for example, text in zip(listing.examples, texts, strict=True):
        if fault := text_fault(text):  # Only a correction can still have one.
            raise UserError(f"{example.name}: {fault}. Mend its correction.")
    seen = {character for text in texts for character in text} - {"\n"}
    drawn = listing.origin.get("alphabet")
    alphabet = sorted(seen.union(drawn) if drawn else completed(seen))
    if not 2 <= len(alphabet) <= MAX_CLASSES:
        raise UserError(f"The texts have {len(alphabet):,} different characters. They need 2 to {MAX_CLASSES:,}.")
    # A frame of several lines gets a row for each once it is cut. Until then its first stands in.
    labels = label_rows([text.partition("\n")[0] for text in texts], alphabet)
    # A text that fills much of the set stays in training. Held out, it would take all its pictures along.
    counts, common = Counter(texts), max(_COMMON_COUNT, _COMMON_SHARE * len(texts))
    has_rare = 5 * sum(count for count in counts.values() if count <= common) >= len(texts)
    classes = numbered(text if has_rare and counts[text] > common else None for text in texts)
    return Labelled((Head("text", tuple(alphabet)),), False, labels, classes[:, None])


def check_single_lines(listing: Listing) -> None:
    if several := next((example for example in listing.examples if "\n" in (example.labels[0] or "")), None):
        raise UserError(f"{several.name}: the text has several lines, and a crop shows one. Pass `print_in` frames.")


def completed(characters: Iterable[str]) -> set[str]:
    """With the digits or capitals that a few labelled lines happen to lack. Drawn lines teach those."""
    result = set(characters)
    for family, enough in _FAMILIES:
        if len(result.intersection(family)) >= enough:
            result.update(family)
    return result
