# Split on "-" with behavior Removed.
tokenizer: ../../fixtures/pre-tokenizers/split-removed.json
properties: none
cases:
  - name: matches are dropped
    text: "a-bcd--e"
    expect: {ids: [2, 29, 6], tokens: ["a", "bcd", "e"]}
  - name: matches at both ends leave no empty piece
    text: "-a-"
    expect: {ids: [2], tokens: ["a"]}
  - name: matches alone give nothing
    text: "--"
    expect: {ids: [], tokens: []}
