"""Sample weights that make a training table match a target."""
