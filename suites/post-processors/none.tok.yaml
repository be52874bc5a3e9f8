# With no post-processor, nothing is added.
tokenizer: ../../fixtures/post-processors/none.json
properties: none
cases:
  - name: a single text
    text: "a b"
    expect: {ids: [5, 6], tokens: ["a", "b"], type_ids: [0, 0]}
  - name: the second text of a pair has type 1
    text: "a b"
    pair: "c"
    expect: {ids: [5, 6, 7], tokens: ["a", "b", "c"], type_ids: [0, 0, 1]}
