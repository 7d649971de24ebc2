"""Turning zips, array files and uploads into folders."""
