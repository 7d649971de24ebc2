"""Searching the ISIC Archive and downloading from it."""
