"""Reduce failing inputs to one smallest example for each cause."""
