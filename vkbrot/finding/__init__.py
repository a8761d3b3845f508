"""`vkbrot find`: the small copies of the figure in a view, as scenes that are ready to render."""
