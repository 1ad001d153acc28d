"""A test kit for other people's solvers, and a comparison of our own."""

from .checking import Failure, Report, assert_solver, assert_solves, check_solver
from .families import KINDS, instances
from .instance import DensityInstance, DualInstance, Instance, MatchingInstance

__all__ = [
    "KINDS",
    "DensityInstance",
    "DualInstance",
    "Failure",
    "Instance",
    "MatchingInstance",
    "Report",
    "assert_solver",
    "assert_solves",
    "check_solver",
    "instances",
]
