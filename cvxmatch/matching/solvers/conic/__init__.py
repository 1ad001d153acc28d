"""The CVXPY route. It uses nothing of the fast path, so its answer is a second opinion."""
