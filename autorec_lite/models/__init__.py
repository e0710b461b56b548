"""The models: their shared base, the two families, named presets and saving."""
