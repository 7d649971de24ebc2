"""Saved models: their file, their answers and their explanations."""
