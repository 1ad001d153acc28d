"""Seeded cases of covariate shift whose true test errors are known."""
