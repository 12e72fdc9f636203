"""Step 3 for DRN: link each request to the same user's next one."""
