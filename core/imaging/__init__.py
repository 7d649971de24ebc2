"""Decoding, color spaces, cleaning and segmentation."""
