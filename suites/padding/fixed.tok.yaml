# Padding to 6 ids.
tokenizer: ../../fixtures/padding/fixed.json
properties: none
cases:
  - name: a single text is padded
    text: "a"
    expect: {ids: [2, 5, 3, 0, 0, 0], attention_mask: [1, 1, 1, 0, 0, 0]}
  - name: every row has the fixed length
    batch: ["", "a b"]
    expect:
      ids: [[2, 3, 0, 0, 0, 0], [2, 5, 6, 3, 0, 0]]
      attention_mask: [[1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0]]
      shapes: {ids: [2, 6], attention_mask: [2, 6]}
  - name: a longer row is not cut, and does not lengthen the others
    batch: ["a", "a b c d e"]
    expect:
      ids: [[2, 5, 3, 0, 0, 0], [2, 5, 6, 7, 8, 9, 3]]
      attention_mask: [[1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 1, 1, 1]]
  - name: padding after a pair has type 0
    text: "a"
    pair: "b"
    expect: {ids: [2, 5, 3, 6, 3, 0], type_ids: [0, 0, 0, 1, 1, 0]}
  - name: padding decodes as its token
    text: "a"
    expect: {ids: [2, 5, 3, 0, 0, 0], decoded: "[CLS] a [SEP] [PAD] [PAD] [PAD]"}
  - name: padding is skipped with the other special tokens
    text: "a"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [2, 5, 3, 0, 0, 0], decoded: "a"}
