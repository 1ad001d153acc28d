"""Choosing k rows that match the target with equal weights."""
