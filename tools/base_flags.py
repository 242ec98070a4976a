"""The flags of the scripts that train the shipped models."""

import argparse
from pathlib import Path


def parse_flags(description: str | None, num_steps: int) -> argparse.Namespace:
    """Also makes the folder that `--work_dir` names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work_dir", type=Path, required=True)
    parser.add_argument("--num_steps", type=int, default=num_steps)
    parser.add_argument("--from_shipped", action="store_true", help="go on from the shipped weights, not from chance")
    parser.add_argument("--float32", action="store_true", help="for the reader, where bfloat16 proves slower")
    flags = parser.parse_args()
    flags.work_dir.mkdir(parents=True, exist_ok=True)
    return flags
