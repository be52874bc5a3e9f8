"""Read the settings, merges and scores that a tokenizer's files declare."""
