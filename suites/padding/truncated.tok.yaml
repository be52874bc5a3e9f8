# Truncation and padding, both to 5 ids, as sentence-embedding models set them.
tokenizer: ../../fixtures/padding/truncated.json
properties: none
cases:
  - name: short and long rows come out alike
    batch: ["", "a b c", "a b c d e f"]
    expect:
      ids: [[2, 3, 0, 0, 0], [2, 5, 6, 7, 3], [2, 5, 6, 7, 3]]
      attention_mask: [[1, 1, 0, 0, 0], [1, 1, 1, 1, 1], [1, 1, 1, 1, 1]]
      shapes: {ids: [3, 5], attention_mask: [3, 5]}
  - name: a short text alone is padded
    text: "a"
    expect: {ids: [2, 5, 3, 0, 0], attention_mask: [1, 1, 1, 0, 0]}
