"""`vkbrot explore`: tries many scenes, and keeps the best that differ from each other."""
