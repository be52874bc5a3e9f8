"""Compare two tokenizers on the same inputs."""
