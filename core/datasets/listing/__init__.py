"""Walking a source: what each file is, and what the folders say."""
