"""Answer over HTTP with an exported model, or with the reader that ships with slimheads.

python serve.py --model_path ./training/inference_graph_pb/model.onnx --port 8000
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("serve")
