"""Models that rank items for anyone, given a history of clicks."""
