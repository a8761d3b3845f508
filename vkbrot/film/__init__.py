"""Counts on disk, with what made them."""
