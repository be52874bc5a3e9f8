"""The digest that a known failure stores of what was observed."""

import json
from hashlib import sha256


def compute_digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
