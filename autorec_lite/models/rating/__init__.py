"""Models that predict a user's rating of an item."""
