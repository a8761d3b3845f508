"""`vkbrot view`: a live viewfinder in the browser. docs/viewing.md describes it."""
