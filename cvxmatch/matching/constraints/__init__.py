"""The CVXPY expressions in which users declare constraints, and their place in a program."""
