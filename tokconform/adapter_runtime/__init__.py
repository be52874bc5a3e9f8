"""The code that runs beside the tokenizer, in any interpreter from Python 3.10.

It imports only the standard library, the tokenizer's library and itself.
"""
