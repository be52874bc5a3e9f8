# TemplateProcessing in XLNet's style: the frame comes last, with a third type.
tokenizer: ../../fixtures/post-processors/template-suffix.json
properties: none
cases:
  - name: a single text
    text: "a b"
    expect: {ids: [5, 6, 3, 2], tokens: ["a", "b", "[SEP]", "[CLS]"], type_ids: [0, 0, 0, 2]}
  - name: a pair
    text: "a"
    pair: "b"
    expect: {ids: [5, 3, 6, 3, 2], tokens: ["a", "[SEP]", "b", "[SEP]", "[CLS]"], type_ids: [0, 0, 1, 1, 2]}
