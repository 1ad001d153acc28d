"""Summaries for people, made from plain data."""
