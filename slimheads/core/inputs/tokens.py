"""The one token rule: NFKC, lower case, then every match of one regular expression."""

import re
import unicodedata

PAD, UNKNOWN = 0, 1
MAX_VOCABULARY = 50_000
RESERVED = ("<PAD>", "<UNK>")  # Upper case, so that no lower-cased token can equal them.

# Plain ranges rather than Unicode properties, which differ between languages and their versions.
_SPACE = r"\u0000-\u0020\u007f-\u00a0\u1680\u200b\u2028\u2029\ufeff"
_ALONE = (
    r"\u0021-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u007e\u00a1-\u00bf\u2010-\u2bff"  # Punctuation and symbols
    r"\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"  # CJK
    "\U00010000-\U0010ffff"  # Emoji and rare CJK, among others
)
MIXED_PATTERN = f"[^{_SPACE}{_ALONE}]+|[^{_SPACE}]"
PRESPLIT_PATTERN = f"[^{_SPACE}]+"


def tokenise(text: str, pattern: str) -> list[str]:
    return re.findall(pattern, unicodedata.normalize("NFKC", text).lower())
