# RobertaProcessing with trim_offsets off.
tokenizer: ../../fixtures/post-processors/roberta-no-trim.json
properties: none
cases:
  - name: offsets include the spaces
    text: " a a"
    expect:
      ids: [296, 258, 258, 297]
      tokens: ["<s>", "Ġa", "Ġa", "</s>"]
      offsets: [[0, 0], [0, 2], [2, 4], [0, 0]]
