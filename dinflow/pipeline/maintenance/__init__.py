"""Look after a project: its status and size, retention, and forgetting users."""
