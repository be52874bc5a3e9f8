# Split on the string "..", isolated. A string is not a regex.
tokenizer: ../../fixtures/pre-tokenizers/split-string.json
properties: none
cases:
  - name: a dot matches only a dot
    text: "abc.d"
    expect: {ids: [32], tokens: ["abc.d"]}
  - name: matches do not overlap
    text: "a...b"
    expect: {ids: [2, 33, 34], tokens: ["a", "..", ".b"]}
