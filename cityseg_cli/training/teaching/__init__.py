"""Teaching a model by examples, with no training run."""
