"""Record a tokenizer's current outputs as a suite."""
