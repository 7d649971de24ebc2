"""What the dashboard and the command line both do: the engine, joined to a workspace."""
