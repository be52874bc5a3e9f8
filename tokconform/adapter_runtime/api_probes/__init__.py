"""The probes that version 3 of the fingerprint adds: direct calls to the public API of a transformers tokenizer.

Suites store digests of their results, so the calls must never change: other calls require a new version. For that
reason they use neither the adapter nor the generators, and nothing that varies with the Python version.
"""
