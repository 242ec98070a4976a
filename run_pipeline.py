"""Every step in turn.

python run_pipeline.py --work_dir .
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("run_pipeline")
