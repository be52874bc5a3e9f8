"""The adapter for a wrapper: an object of no known library that has an `encode` method."""
