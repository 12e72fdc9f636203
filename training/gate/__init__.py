"""The gate: whether the day's challenger replaces the champion."""
