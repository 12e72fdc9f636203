"""What every other part stands on: settings, the lake and the registry."""
