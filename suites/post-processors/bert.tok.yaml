# BertProcessing.
tokenizer: ../../fixtures/post-processors/bert.json
properties: none
cases:
  - name: a single text
    text: "a b"
    expect:
      ids: [2, 5, 6, 3]
      tokens: ["[CLS]", "a", "b", "[SEP]"]
      type_ids: [0, 0, 0, 0]
      special_tokens_mask: [1, 0, 0, 1]
  - name: the last separator belongs to the second text
    text: "a b"
    pair: "c"
    expect:
      ids: [2, 5, 6, 3, 7, 3]
      tokens: ["[CLS]", "a", "b", "[SEP]", "c", "[SEP]"]
      type_ids: [0, 0, 0, 0, 1, 1]
      special_tokens_mask: [1, 0, 0, 1, 0, 1]
  - name: empty text is still framed
    text: ""
    expect: {ids: [2, 3], tokens: ["[CLS]", "[SEP]"], type_ids: [0, 0], special_tokens_mask: [1, 1]}
  - name: without special tokens a pair keeps its types
    text: "a"
    pair: "b"
    options: {add_special_tokens: false}
    expect: {ids: [5, 6], tokens: ["a", "b"], type_ids: [0, 1], special_tokens_mask: [0, 0]}
