"""Declarations that are sums over rows, in which each row has a problem of one variable."""
