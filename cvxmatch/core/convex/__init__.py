"""Users' CVXPY declarations: checking, scaling, judging and bounding them; and conic solvers."""
