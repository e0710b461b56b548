"""Named grids of fits, the runner that executes them, and their stored results."""
