"""A film, through a tone, to picture files. Needs no device."""
