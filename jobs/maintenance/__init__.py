"""Take rows out of the lake: old days, a retracted file, or forgotten users."""
