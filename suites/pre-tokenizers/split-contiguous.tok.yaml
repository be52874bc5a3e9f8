# Split on "-" with behavior Contiguous.
tokenizer: ../../fixtures/pre-tokenizers/split-contiguous.json
properties: none
cases:
  - name: neighbouring matches form one piece
    text: "a-b--c"
    expect: {ids: [2, 28, 3, 29, 4], tokens: ["a", "-", "b", "--", "c"]}
  - name: runs at both ends
    text: "--a---"
    expect: {ids: [29, 2, 34], tokens: ["--", "a", "---"]}
