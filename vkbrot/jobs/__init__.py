"""From scenes to finished files: what each job needs, and the carrying out of that."""
