"""Generated print: lines for the reader, and frames for the finder."""

from slimheads.kinds.lines.generating import print_lines

STYLES = {"print": print_lines.generate}
