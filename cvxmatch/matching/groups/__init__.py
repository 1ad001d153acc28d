"""Many groups at once: each is a problem of its own, and the plain ones are solved together."""
