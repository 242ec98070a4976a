"""Pictures that were labelled on a review page. A camera may since have saved others under the same names."""

import hashlib
from pathlib import Path

from slimheads.support import files
from slimheads.support.ledger import PREFIX

TITLES = "id", "kept_copy"  # The hash of the file that was shown, and where the review folder keeps that file.


def file_id(content: bytes) -> str:
    """The letter keeps Excel from taking it for a number."""
    return f"f{hashlib.blake2b(content, digest_size=10).hexdigest()}"


def kept_name(identity: str, name: str) -> str:
    """Within the review folder. Searches for pictures pass over it, and `group_pattern` needs the file's own name."""
    return f"{PREFIX}pictures/{identity}/{name}"


def keep(picture: Path, folder: Path) -> tuple[str, str]:
    """Copies a picture, which the camera may overwrite. Returns its cells under TITLES."""
    content = picture.read_bytes()
    name = kept_name(identity := file_id(content), picture.name)
    if not (folder / name).exists():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        files.write_whole(folder / name, content)
    return identity, name
