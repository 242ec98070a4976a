"""Step 2: pack images or texts into TFRecords.

python generate_tfrecord.py --images_path ./datasets/images/ --output_path ./datasets/train.record
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("generate_tfrecord")
