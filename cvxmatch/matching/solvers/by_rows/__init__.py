"""The method for declarations that are sums over rows."""
