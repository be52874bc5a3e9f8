"""The private RPC between a worker and its runtime process, which runs the tokenizer in another interpreter.

Calls are synchronous and symmetric, and may nest. Plain data is sent by value, and any other object as a handle.
"""
