# Punctuation with behavior Removed.
tokenizer: ../../fixtures/pre-tokenizers/punctuation-removed.json
properties: none
cases:
  - name: marks are dropped
    text: "a,b?!c"
    expect: {ids: [2, 3, 4], tokens: ["a", "b", "c"]}
  - name: marks alone give nothing
    text: "..."
    expect: {ids: [], tokens: []}
