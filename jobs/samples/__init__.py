"""Step 3: turn the lake's events into training samples with histories."""
