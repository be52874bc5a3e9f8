tokenizer: py:faulty.py:Truncating
reference: py:faulty.py:Reference
properties: none
cases: [{text: a, expect: {ids: [97]}}]
known_failures:
  - check: same-ids
    cause: "ids:long-word"
    reason: "baseline: the ids are not those of py:faulty.py:Reference"
    observed: {effort: "quick", seed: 0, count: 126002, digest: "966ed558"}
