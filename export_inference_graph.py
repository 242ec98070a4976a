"""Step 4: freeze the best checkpoint.

python export_inference_graph.py --trained_checkpoint_prefix ./training/ \\
    --output_directory ./training/inference_graph_pb
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("export_inference_graph")
