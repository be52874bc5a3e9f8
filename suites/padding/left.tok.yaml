# Padding to the longest row, on the left.
tokenizer: ../../fixtures/padding/left.json
properties: none
cases:
  - name: padding goes before the frame
    batch: ["a", "a b c"]
    expect:
      ids: [[0, 0, 2, 5, 3], [2, 5, 6, 7, 3]]
      attention_mask: [[0, 0, 1, 1, 1], [1, 1, 1, 1, 1]]
      shapes: {ids: [2, 5], attention_mask: [2, 5]}
  - name: offsets and word ids move with their tokens
    batch: ["a", "a b"]
    expect:
      ids: [[0, 2, 5, 3], [2, 5, 6, 3]]
      offsets: [[[0, 0], [0, 0], [0, 1], [0, 0]], [[0, 0], [0, 1], [2, 3], [0, 0]]]
      word_ids: [[null, null, 0, null], [null, 0, 1, null]]
