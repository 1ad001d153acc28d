"""The methods that solve a matching problem, one to a file."""
