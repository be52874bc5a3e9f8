# Padding to the longest row of the batch.
tokenizer: ../../fixtures/padding/longest.json
properties: none
cases:
  - name: short rows are filled on the right
    batch: ["a", "a b c"]
    expect:
      ids: [[2, 5, 3, 0, 0], [2, 5, 6, 7, 3]]
      attention_mask: [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]
      shapes: {ids: [2, 5], attention_mask: [2, 5]}
  - name: a single text is not padded
    text: "a"
    expect: {ids: [2, 5, 3], attention_mask: [1, 1, 1]}
  - name: an empty text is framed and then padded
    batch: ["", "a b"]
    expect: {ids: [[2, 3, 0, 0], [2, 5, 6, 3]], attention_mask: [[1, 1, 0, 0], [1, 1, 1, 1]]}
  - name: without a frame an empty text is all padding
    batch: ["", "a b"]
    options: {add_special_tokens: false}
    expect: {ids: [[0, 0], [5, 6]], attention_mask: [[0, 0], [1, 1]]}
  - name: padding is special and has an empty span
    batch: ["a", "a b"]
    expect:
      ids: [[2, 5, 3, 0], [2, 5, 6, 3]]
      special_tokens_mask: [[1, 0, 1, 1], [1, 0, 0, 1]]
      offsets: [[[0, 0], [0, 1], [0, 0], [0, 0]], [[0, 0], [0, 1], [2, 3], [0, 0]]]
  - name: a pad token in the text is attended to
    batch: ["[PAD]", "a b"]
    expect: {ids: [[2, 0, 3, 0], [2, 5, 6, 3]], attention_mask: [[1, 1, 1, 0], [1, 1, 1, 1]]}
