"""Problems that have no answer: the proof, a small conflict, and the ways out."""
