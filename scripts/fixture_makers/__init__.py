"""The generators of `fixtures/`. A fixture has the topic and the name of the suite that uses it."""
