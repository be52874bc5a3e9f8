"""Faulty tokenizers, with one module per topic. A builder's docstring describes the faulty behaviour."""
