"""Read whole strings from camera frames.

python read_strings.py --model_path ./training/inference_graph_pb/model.onnx frames/
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("read_strings")
