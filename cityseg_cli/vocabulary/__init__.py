"""The taxonomy, label schemes, CLIP's text embeddings and a user's words."""
