"""Records -> a run folder of checkpoints and TensorBoard summaries."""
