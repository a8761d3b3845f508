"""What the library offers. docs/python.md is its manual."""
