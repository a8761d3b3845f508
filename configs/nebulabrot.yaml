# The classic Nebulabrot: red for long orbits, green for middling ones, blue for short.
size: 1024
