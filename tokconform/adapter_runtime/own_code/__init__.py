"""Read the constants of a tokenizer's own code, without running it."""
