"""What the problems share: errors, certificates, histories and the call to CVXPY."""
