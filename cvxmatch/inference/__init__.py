"""From weights to findings: estimates with their errors, replicate weights, and effects."""
