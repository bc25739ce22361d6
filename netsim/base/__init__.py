"""What every layer shares: errors, settings, registries, keyed draws and compilation."""
