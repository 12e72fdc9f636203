"""Models, their training, evaluation and export."""
