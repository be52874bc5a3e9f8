"""One adapter for each tokenizer library. These modules may import their library at module level."""
