# Truncation to 8 ids, from the right of the longer text.
tokenizer: ../../fixtures/truncation/longest-first.json
properties: none
cases:
  - name: a text that just fits is left alone
    text: "a b c d e f"
    expect: {ids: [2, 5, 6, 7, 8, 9, 10, 3], tokens: ["[CLS]", "a", "b", "c", "d", "e", "f", "[SEP]"]}
  - name: the frame counts towards the length and survives
    text: "a b c d e f g"
    expect: {ids: [2, 5, 6, 7, 8, 9, 10, 3], tokens: ["[CLS]", "a", "b", "c", "d", "e", "f", "[SEP]"]}
  - name: without a frame there is more room
    text: "a b c d e f g h i"
    options: {add_special_tokens: false}
    expect: {ids: [5, 6, 7, 8, 9, 10, 11, 12], tokens: ["a", "b", "c", "d", "e", "f", "g", "h"]}
  - name: only the longer text of a pair is cut, if that is enough
    text: "a b c d e f"
    pair: "x"
    expect: {ids: [2, 5, 6, 7, 8, 3, 28, 3], tokens: ["[CLS]", "a", "b", "c", "d", "[SEP]", "x", "[SEP]"]}
  - name: of two equal texts the second gets the odd place
    text: "a b c d"
    pair: "w x y z"
    expect: {ids: [2, 5, 6, 3, 27, 28, 29, 3], tokens: ["[CLS]", "a", "b", "[SEP]", "w", "x", "y", "[SEP]"]}
  - name: of two unequal texts the longer gets the odd place
    text: "a b c d e"
    pair: "w x y z"
    expect: {ids: [2, 5, 6, 7, 3, 27, 28, 3], tokens: ["[CLS]", "a", "b", "c", "[SEP]", "w", "x", "[SEP]"]}
  - name: each row of a batch is cut on its own
    batch: ["a", "a b c d e f g"]
    expect:
      ids: [[2, 5, 3], [2, 5, 6, 7, 8, 9, 10, 3]]
      tokens: [["[CLS]", "a", "[SEP]"], ["[CLS]", "a", "b", "c", "d", "e", "f", "[SEP]"]]
