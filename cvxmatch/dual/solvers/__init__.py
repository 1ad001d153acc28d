"""The methods that solve for a dual distribution, one to a file."""
