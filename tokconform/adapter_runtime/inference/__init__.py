"""What preconditions need to know about a tokenizer: read where it is declared, and otherwise inferred."""
