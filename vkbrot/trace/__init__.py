"""A recipe, a window, rounds and a tuning, turned into counts."""
