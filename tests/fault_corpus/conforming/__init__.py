"""Conforming tokenizers: any failure on one is a false positive.

A builder's `cls` parameter lets a fault substitute a subclass. A base that duplicates a registered design is not
registered, because every registered tokenizer costs a full check.
"""
