"""Step 5: score an exported model.

python evaluate.py --frozen_graph_path ./training/inference_graph_pb/frozen_inference_graph.pb
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("evaluate")
