"""Using an exported model. TensorFlow is imported only for a file that needs it."""
