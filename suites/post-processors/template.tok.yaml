# TemplateProcessing, with BERT's templates.
tokenizer: ../../fixtures/post-processors/template.json
properties: none
cases:
  - name: a single text
    text: "a b"
    expect:
      ids: [2, 5, 6, 3]
      tokens: ["[CLS]", "a", "b", "[SEP]"]
      type_ids: [0, 0, 0, 0]
      special_tokens_mask: [1, 0, 0, 1]
  - name: a pair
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
  - name: an empty first text keeps its separator
    text: ""
    pair: "a"
    expect:
      ids: [2, 3, 5, 3]
      tokens: ["[CLS]", "[SEP]", "a", "[SEP]"]
      type_ids: [0, 0, 1, 1]
      special_tokens_mask: [1, 1, 0, 1]
  - name: a frame typed in the text is framed again, and not masked
    text: "[CLS] a [SEP]"
    expect:
      ids: [2, 2, 5, 3, 3]
      tokens: ["[CLS]", "[CLS]", "a", "[SEP]", "[SEP]"]
      type_ids: [0, 0, 0, 0, 0]
      special_tokens_mask: [1, 0, 0, 0, 1]
  - name: without special tokens a pair keeps its types
    text: "a"
    pair: "b"
    options: {add_special_tokens: false}
    expect: {ids: [5, 6], tokens: ["a", "b"], type_ids: [0, 1], special_tokens_mask: [0, 0]}
  - name: word ids and offsets restart in the second text
    text: "a b"
    pair: "c"
    expect:
      ids: [2, 5, 6, 3, 7, 3]
      word_ids: [null, 0, 1, null, 0, null]
      offsets: [[0, 0], [0, 1], [2, 3], [0, 0], [0, 1], [0, 0]]
