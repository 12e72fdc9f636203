"""Step 1: parse input files into events, rejected rows and catalogue entries."""
