"""From files as people have them to one frame of text."""
