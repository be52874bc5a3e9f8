known_failures:
  - check: save-load
    cause: "decoded:whitespace"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 127956, digest: "c5f66df8"}
  - check: save-load
    cause: "ids:whitespace"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 127984, digest: "f8701e31"}
  - check: save-load
    cause: "tokens"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 1, digest: "055539df"}
