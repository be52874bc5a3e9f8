# ByteLevel, then a template that opens each text.
tokenizer: ../../fixtures/post-processors/sequence.json
properties: none
cases:
  - name: both steps apply
    text: "a a"
    expect: {ids: [296, 64, 258], tokens: ["<s>", "a", "Ġa"], offsets: [[0, 0], [0, 1], [2, 3]]}
  - name: a pair reaches the template as a pair
    text: "a"
    pair: "b"
    expect: {ids: [296, 64, 296, 65], tokens: ["<s>", "a", "<s>", "b"], type_ids: [0, 0, 1, 1]}
  - name: only the template is switched off
    text: "a a"
    options: {add_special_tokens: false}
    expect: {ids: [64, 258], tokens: ["a", "Ġa"], offsets: [[0, 1], [2, 3]]}
