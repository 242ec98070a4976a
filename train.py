"""Step 3: train, or resume.

python train.py --record_path ./datasets/train.record --logdir ./training/
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("train")
