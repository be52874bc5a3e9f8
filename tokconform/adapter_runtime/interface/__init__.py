"""The optional methods of `Adapter`, by topic. Every default reports that the tokenizer lacks the feature."""
