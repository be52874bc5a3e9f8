# Padding with the token [MASK] and the type 1.
tokenizer: ../../fixtures/padding/pad-token.json
properties: none
cases:
  - name: the chosen id and type fill the row
    batch: ["a", "a b c"]
    expect:
      ids: [[2, 5, 3, 4, 4], [2, 5, 6, 7, 3]]
      tokens: [["[CLS]", "a", "[SEP]", "[MASK]", "[MASK]"], ["[CLS]", "a", "b", "c", "[SEP]"]]
      type_ids: [[0, 0, 0, 1, 1], [0, 0, 0, 0, 0]]
