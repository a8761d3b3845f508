"""The step of an orbit, and the shortcuts that are proved for it."""
