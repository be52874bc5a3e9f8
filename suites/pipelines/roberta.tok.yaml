# RoBERTa and BART.
tokenizer: ../../fixtures/pipelines/roberta.json
properties: none
cases:
  - name: a sentence
    text: "Hello world."
    expect:
      ids: [656, 501, 365, 13, 658]
      tokens: ["<s>", "Hello", "Ġworld", ".", "</s>"]
      decoded: "<s>Hello world.</s>"
  - name: the mask takes the space on its left only
    text: "the <mask> is"
    expect: {ids: [656, 83, 257, 660, 273, 658], decoded: "<s>the<mask> is</s>"}
  - name: offsets leave out spaces
    text: "the world"
    expect: {ids: [656, 83, 257, 365, 658], offsets: [[0, 0], [0, 1], [1, 3], [4, 9], [0, 0]]}
  - name: a pair
    text: "one"
    pair: "two"
    expect:
      ids: [656, 345, 68, 658, 658, 83, 86, 78, 658]
      tokens: ["<s>", "on", "e", "</s>", "</s>", "t", "w", "o", "</s>"]
      type_ids: [0, 0, 0, 0, 0, 0, 0, 0, 0]
  - name: empty text
    text: ""
    expect: {ids: [656, 658], tokens: ["<s>", "</s>"], decoded: "<s></s>"}
