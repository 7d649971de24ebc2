"""Results as files for a paper."""
