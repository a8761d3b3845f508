"""A writer for each kind of picture file. Each takes rows as they come, with no scratch file."""
