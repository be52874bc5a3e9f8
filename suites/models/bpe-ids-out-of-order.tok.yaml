# BPE in which cd and ab have lower ids than bc, though their merges come later.
tokenizer: ../../fixtures/models/bpe-ids-out-of-order.json
properties: none
cases:
  - name: rank is the place among the merges, not the id
    text: "abc bcd"
    expect: {ids: [1, 10, 12], tokens: ["a", "bc", "bcd"]}
  - name: merges and unknown characters in one text
    text: "cab xñ"
    expect: {ids: [3, 9, 0, 0], tokens: ["c", "ab", "<unk>", "<unk>"]}
