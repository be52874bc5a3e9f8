"""Tokenizers in other processes: programs, HTTP servers and other Python environments."""
