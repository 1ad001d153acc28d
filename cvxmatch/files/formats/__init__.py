"""One file for each format. Each gives its cells as an Arrow table, and writes one."""
