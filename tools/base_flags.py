"""The flags of the scripts that train the shipped models."""

import argparse
from pathlib import Path


def parse_flags(description: str | None, num_steps: int) -> argparse.Namespace:
    """Also makes the folder that `--work_dir` names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work_dir", type=Path, required=True)
    parser.add_argument("--num_steps", type=int, default=num_steps)
    flags = parser.parse_args()
    flags.work_dir.mkdir(parents=True, exist_ok=True)
    return flags
