tokenizer: py:faulty.py:Composing
reference: py:faulty.py:Reference
properties: none
cases: [{text: a, expect: {ids: [97]}}]
known_failures:
  - check: same-ids
    cause: "ids:lowercase+mark"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
  - check: same-ids
    cause: "ids:capital"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
  - check: same-ids
    cause: "ids:cjk+cjk"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
  - check: same-ids
    cause: "ids:hangul+hangul"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
  - check: same-ids
    cause: "ids:letter"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
  - check: same-ids
    cause: "ids:mark+mark"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
  - check: same-ids
    cause: "ids:uppercase+mark"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 733, digest: "16b0d5eb"}
