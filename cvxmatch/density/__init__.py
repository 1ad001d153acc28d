"""Densities that are fitted to give the expectations that a task needs."""

from . import touchstones

__all__ = ["touchstones"]
