"""Generated print: lines for the reader, and frames for the finder."""

from slimheads.kinds.lines.generating import printed

STYLES = {"print": printed.generate}
