"""The inputs of properties: edge cases, sweeps and Hypothesis draws."""
