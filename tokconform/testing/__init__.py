"""The implementation of the pytest plugin and of `TokenizerTesterMixin`."""
