# RobertaProcessing, which also trims spaces from offsets.
tokenizer: ../../fixtures/post-processors/roberta.json
properties: none
cases:
  - name: offsets leave out the space before a word
    text: "a a"
    expect:
      ids: [296, 64, 258, 297]
      tokens: ["<s>", "a", "Ġa", "</s>"]
      offsets: [[0, 0], [0, 1], [2, 3], [0, 0]]
  - name: a leading space is trimmed too
    text: " a"
    expect: {ids: [296, 258, 297], tokens: ["<s>", "Ġa", "</s>"], offsets: [[0, 0], [1, 2], [0, 0]]}
  - name: a token of spaces has an empty span
    text: "a  a"
    expect:
      ids: [296, 64, 220, 258, 297]
      tokens: ["<s>", "a", "Ġ", "Ġa", "</s>"]
      offsets: [[0, 0], [0, 1], [2, 2], [3, 4], [0, 0]]
  - name: a pair has two separators and one type
    text: "a"
    pair: "b"
    expect:
      ids: [296, 64, 297, 297, 65, 297]
      tokens: ["<s>", "a", "</s>", "</s>", "b", "</s>"]
      type_ids: [0, 0, 0, 0, 0, 0]
      special_tokens_mask: [1, 0, 1, 1, 0, 1]
  - name: offsets are trimmed without special tokens too
    text: "a a"
    options: {add_special_tokens: false}
    expect: {ids: [64, 258], tokens: ["a", "Ġa"], offsets: [[0, 1], [2, 3]]}
