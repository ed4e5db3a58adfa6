"""Error figures, and how far each can be trusted."""
