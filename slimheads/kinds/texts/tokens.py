"""The one token rule: NFKC, lower case, then every match of one regular expression."""

import re
import unicodedata

PAD, UNKNOWN = 0, 1
MAX_VOCABULARY = 50_000
RESERVED = ("<PAD>", "<UNK>")  # Upper case, so that no lower-cased token can equal them.

# Plain ranges rather than Unicode properties, which differ between languages and their versions.
_SPACE = (
    r"\u0000-\u0020\u007f-\u00a0\u1680\u200b\u2028\u2029\ufeff"
    r"\u200d-\u200f\ufe00-\ufe0f"  # Joiners, marks of direction and variation selectors, which only change the look
)
_ALONE = (
    r"\u0021-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u007e\u00a1-\u00bf\u2010-\u2bff"  # Punctuation and symbols
    r"\u0589\u05be\u060c\u061b\u061f\u066a-\u066d\u06d4\u0964\u0965\u1361-\u1368"  # The same in other scripts
    r"\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"  # CJK
    "\U00010000-\U0010ffff"  # Emoji and rare CJK, among others
)
_UNSPACED = r"\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese and Khmer
MIXED_PATTERN = f"[^{_SPACE}{_UNSPACED}{_ALONE}]+|[^{_SPACE}]"
# The words of a model that has runs of characters too. To that, a whole phrase of Thai adds more than its letters do.
PHRASE_PATTERN = f"[^{_SPACE}{_ALONE}]+|[^{_SPACE}]"
PRESPLIT_PATTERN = f"[^{_SPACE}]+"
# Each character, and each gap between two. No gap is in a vocabulary, so all of them are the unknown token.
CHARACTER_PATTERN = f"(?<=[^{_SPACE}])(?=[{_SPACE}]+[^{_SPACE}])[{_SPACE}]+|[^{_SPACE}]"


def tokenise(text: str, pattern: str) -> list[str]:
    return re.findall(pattern, unicodedata.normalize("NFKC", text).lower())
