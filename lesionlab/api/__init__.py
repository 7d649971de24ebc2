"""The Python API. Its public names are imported from `lesionlab` itself, which loads each on first use."""
