"""What rankers and DRN both go through: choose a parent, fit, export and register."""
