# RobertaProcessing with add_prefix_space, which changes only offsets.
tokenizer: ../../fixtures/post-processors/roberta-prefix-space.json
properties: none
cases:
  - name: the first token keeps its space in its span
    text: " a a"
    expect:
      ids: [296, 258, 258, 297]
      tokens: ["<s>", "Ġa", "Ġa", "</s>"]
      offsets: [[0, 0], [0, 2], [3, 4], [0, 0]]
  - name: no space is added to the text
    text: "a"
    expect: {ids: [296, 64, 297], tokens: ["<s>", "a", "</s>"], offsets: [[0, 0], [0, 1], [0, 0]]}
