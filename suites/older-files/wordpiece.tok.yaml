# No model type, and truncation with no direction.
tokenizer: ../../fixtures/older-files/wordpiece.json
properties: none
cases:
  - name: the model is known by its options
    text: "Lowers!"
    expect:
      ids: [2, 309, 417, 5, 3]
      tokens: ["[CLS]", "lower", "##s", "!", "[SEP]"]
      decoded: "[CLS] lowers! [SEP]"
  - name: truncation is from the right
    text: "a b c d"
    expect: {ids: [2, 43, 44, 45, 3], tokens: ["[CLS]", "a", "b", "c", "[SEP]"], decoded: "[CLS] a b c [SEP]"}
