# Truncation to 7 ids with a stride of 1, which shapes only the overflow.
tokenizer: ../../fixtures/truncation/stride.json
properties: none
cases:
  - name: the first window is not shortened
    text: "a b c d e f g h"
    expect: {ids: [2, 5, 6, 7, 8, 9, 3], tokens: ["[CLS]", "a", "b", "c", "d", "e", "[SEP]"]}
  - name: the next window repeats the last token
    batch: ["a b c d e f g h"]
    options: {return_overflowing_tokens: true}
    expect:
      ids: [[2, 5, 6, 7, 8, 9, 3], [2, 9, 10, 11, 12, 3]]
      tokens: [["[CLS]", "a", "b", "c", "d", "e", "[SEP]"], ["[CLS]", "e", "f", "g", "h", "[SEP]"]]
  - name: the first window of a pair is not shortened
    text: "a b c"
    pair: "x y z"
    expect: {ids: [2, 5, 6, 3, 28, 29, 3], tokens: ["[CLS]", "a", "b", "[SEP]", "x", "y", "[SEP]"]}
