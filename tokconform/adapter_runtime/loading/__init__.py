"""Parse a tokenizer spec, and load the tokenizer in this process."""
