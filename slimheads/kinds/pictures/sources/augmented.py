"""Roboflow's augmented copies of `NAME.jpg`, which are called `NAME_jpg.rf.HASH.jpg`."""

import re
from collections import defaultdict

from slimheads.data.sources.examples import Listing

_COPY = re.compile(r"\.rf\.[0-9a-z]{6,}", re.IGNORECASE)


def group_augmented_copies(listing: Listing) -> None:
    """Keeps a picture's copies, and the picture itself, in one split."""
    if not any(_COPY.search(example.name) for example in listing.examples):
        return
    families = defaultdict(list)
    for example in listing.examples:
        original = _COPY.split(example.name.replace("\\", "/").rpartition("/")[2])[0]
        families[re.sub(r"[\W_]+", "_", original.lower())].append(example)
    for name, family in families.items():
        # A lone picture stays unnamed, since likeness never joins two named groups.
        if len(family) > 1 and any(_COPY.search(example.name) for example in family):
            for example in family:
                example.groups += (f"copies of {name}",)
