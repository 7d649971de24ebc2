"""A user's own tables of features or predictions."""
