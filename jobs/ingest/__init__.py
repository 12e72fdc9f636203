"""Step 2: merge newly read events into the lake."""
