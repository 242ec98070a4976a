"""Step 1: draw training images.

python generate_train_data.py --output_dir ./datasets/images/
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("generate_train_data")
