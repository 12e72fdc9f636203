"""Small things that every part uses: errors, days, fingerprints, progress and Java."""
