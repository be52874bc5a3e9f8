"""Write a corrected copy of a tokenizer's files."""
