# Split on "-" with behavior Isolated.
tokenizer: ../../fixtures/pre-tokenizers/split-isolated.json
properties: none
cases:
  - name: each match stands alone
    text: "a-b--c"
    expect: {ids: [2, 28, 3, 28, 28, 4], tokens: ["a", "-", "b", "-", "-", "c"]}
  - name: matches at both ends
    text: "-a-"
    expect: {ids: [28, 2, 28], tokens: ["-", "a", "-"]}
  - name: a text with no match stays whole
    text: "abc"
    expect: {ids: [36], tokens: ["abc"]}
