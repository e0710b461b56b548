"""Everything that parses a user's file."""
