"""What pages, commands and scripts all do: the engine, joined to a workspace."""
