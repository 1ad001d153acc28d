"""The matrix F and the base weights, in every form: dense, packed, merged and partitioned."""
