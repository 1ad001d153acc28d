"""The methods that solve for a targeted density, one to a file."""
