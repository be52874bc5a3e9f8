# Padding to the longest row, rounded up to a multiple of 4.
tokenizer: ../../fixtures/padding/multiple.json
properties: none
cases:
  - name: a single text is rounded up
    text: "a"
    expect: {ids: [2, 5, 3, 0], attention_mask: [1, 1, 1, 0]}
  - name: an exact multiple gains nothing
    text: "a b"
    expect: {ids: [2, 5, 6, 3], attention_mask: [1, 1, 1, 1]}
  - name: the longest row is padded too
    batch: ["a", "a b c"]
    expect:
      ids: [[2, 5, 3, 0, 0, 0, 0, 0], [2, 5, 6, 7, 3, 0, 0, 0]]
      attention_mask: [[1, 1, 1, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0, 0, 0]]
      shapes: {ids: [2, 8], attention_mask: [2, 8]}
  - name: no ids stay no ids
    text: ""
    options: {add_special_tokens: false}
    expect: {ids: [], attention_mask: []}
