"""Users' files in, typed columns out; and the weighted table back to a file."""
