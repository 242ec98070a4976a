"""Classify files with an exported model.

python predict.py --model_path ./training/inference_graph_pb/model.onnx picture.jpg
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("predict")
