"""The `*.tok.yaml` format: parsing, evaluating and writing suites."""
