"""Splits, scaling, selection, classifiers, metrics and statistics."""
