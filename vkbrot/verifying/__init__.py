"""Proves that films and pictures are whole, are their scene's, and can be traced again."""
