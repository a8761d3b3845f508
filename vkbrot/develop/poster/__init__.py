"""A picture with a border round it, and a caption in the border."""
