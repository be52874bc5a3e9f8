# Truncation to 8 ids, from the left.
tokenizer: ../../fixtures/truncation/left.json
properties: none
cases:
  - name: the end of the text and the whole frame survive
    text: "a b c d e f g h"
    expect: {ids: [2, 7, 8, 9, 10, 11, 12, 3], tokens: ["[CLS]", "c", "d", "e", "f", "g", "h", "[SEP]"]}
  - name: both texts of a pair lose their start
    text: "a b c d"
    pair: "w x y z"
    expect: {ids: [2, 7, 8, 3, 28, 29, 30, 3], tokens: ["[CLS]", "c", "d", "[SEP]", "x", "y", "z", "[SEP]"]}
  - name: offsets still point into the whole text
    text: "a b c d e f g"
    expect:
      ids: [2, 6, 7, 8, 9, 10, 11, 3]
      offsets: [[0, 0], [2, 3], [4, 5], [6, 7], [8, 9], [10, 11], [12, 13], [0, 0]]
