"""From the rounds that are wanted to a saved film, on any number of workers."""
