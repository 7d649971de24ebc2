"""Finding images, labels, masks and groups in what a user brings."""
