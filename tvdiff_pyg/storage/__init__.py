"""The tensors in a run folder: its pairs, its checkpoints and its trained model."""
