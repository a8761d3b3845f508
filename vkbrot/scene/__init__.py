"""YAML to a frozen Scene, and a Scene to the Recipe that decides its counts."""
