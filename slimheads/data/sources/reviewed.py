"""Pictures that were labelled on a review page. A camera may since have saved others under the same names."""

import hashlib

TITLES = "id", "kept_copy"  # The hash of the file that was shown, and where the review folder keeps that file.


def file_id(content: bytes) -> str:
    """The letter keeps Excel from taking it for a number."""
    return f"f{hashlib.blake2b(content, digest_size=10).hexdigest()}"
