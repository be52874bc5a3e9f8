"""Find the further methods of the user's class by their behavior, and hold each to what it did on the probes."""
