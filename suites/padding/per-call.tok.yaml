# Padding asked for in the call, of a file that sets none.
tokenizer: ../../fixtures/wordpiece/tokenizer.json
properties: none
cases:
  - name: to the longest row
    batch: ["a", "a b c"]
    options: {padding: true}
    expect:
      ids: [[2, 43, 3, 0, 0], [2, 43, 44, 45, 3]]
      attention_mask: [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]
      shapes: {ids: [2, 5], attention_mask: [2, 5]}
  - name: on the left
    batch: ["a", "a b c"]
    options: {padding: true, padding_side: "left"}
    expect:
      ids: [[0, 0, 2, 43, 3], [2, 43, 44, 45, 3]]
      attention_mask: [[0, 0, 1, 1, 1], [1, 1, 1, 1, 1]]
      shapes: {ids: [2, 5], attention_mask: [2, 5]}
  - name: to a fixed length
    batch: ["", "a", "a b"]
    options: {padding: "max_length", max_length: 5}
    expect:
      ids: [[2, 3, 0, 0, 0], [2, 43, 3, 0, 0], [2, 43, 44, 3, 0]]
      attention_mask: [[1, 1, 0, 0, 0], [1, 1, 1, 0, 0], [1, 1, 1, 1, 0]]
      shapes: {ids: [3, 5], attention_mask: [3, 5]}
  - name: to a multiple
    batch: ["a", "a b c"]
    options: {padding: true, pad_to_multiple_of: 3}
    expect:
      ids: [[2, 43, 3, 0, 0, 0], [2, 43, 44, 45, 3, 0]]
      attention_mask: [[1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 1, 0]]
      shapes: {ids: [2, 6], attention_mask: [2, 6]}
  - name: with truncation, to one shape
    batch: ["a", "a b c d"]
    options: {padding: "max_length", truncation: true, max_length: 4}
    expect:
      ids: [[2, 43, 3, 0], [2, 43, 44, 3]]
      attention_mask: [[1, 1, 1, 0], [1, 1, 1, 1]]
      shapes: {ids: [2, 4], attention_mask: [2, 4]}
  - name: rows are ragged unless padding is asked for
    batch: ["a", "a b c"]
    expect: {ids: [[2, 43, 3], [2, 43, 44, 45, 3]]}
