"""Feature blocks, and their extraction from images, metadata or a user's table."""
