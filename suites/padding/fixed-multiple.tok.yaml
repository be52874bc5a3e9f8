# Padding to 5 ids, rounded up to a multiple of 4.
tokenizer: ../../fixtures/padding/fixed-multiple.json
properties: none
cases:
  - name: the fixed length is rounded up
    text: "a"
    expect: {ids: [2, 5, 3, 0, 0, 0, 0, 0], attention_mask: [1, 1, 1, 0, 0, 0, 0, 0]}
  - name: a text over the fixed length is not rounded up
    text: "a b c d e f g"
    expect: {ids: [2, 5, 6, 7, 8, 9, 10, 11, 3], attention_mask: [1, 1, 1, 1, 1, 1, 1, 1, 1]}
