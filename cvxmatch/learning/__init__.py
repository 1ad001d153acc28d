"""Whether weights help a learner, tuning them, and the scikit-learn estimators."""
