known_failures:
  - check: pickle
    cause: "ids:added-token+added-tokens"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 0, digest: "4f53cda1"}
  - check: pickle
    cause: "added-tokens"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 0, digest: "4f53cda1"}
  - check: pickle
    cause: "settings"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 0, digest: "4f53cda1"}
  - check: pickle
    cause: "tokens"
    reason: "baseline"
    observed: {effort: "standard", seed: 0, count: 0, digest: "4f53cda1"}
