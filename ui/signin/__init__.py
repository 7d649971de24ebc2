"""The ways to sign in to a shared server. Each says whom it admits, and answers everyone else."""
