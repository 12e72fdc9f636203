"""The HTTP service: recommendations by the champion, and the feedback that the next models learn from."""
