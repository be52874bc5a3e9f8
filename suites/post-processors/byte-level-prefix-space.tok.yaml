# The ByteLevel post-processor with add_prefix_space.
tokenizer: ../../fixtures/post-processors/byte-level-prefix-space.json
properties: none
cases:
  - name: the first token keeps its space in its span
    text: " a a"
    expect: {ids: [258, 258], tokens: ["Ġa", "Ġa"], offsets: [[0, 2], [3, 4]]}
  - name: no space is added to the text
    text: "a"
    expect: {ids: [64], tokens: ["a"], offsets: [[0, 1]]}
