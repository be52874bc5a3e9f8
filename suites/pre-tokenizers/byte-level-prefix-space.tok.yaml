# ByteLevel with add_prefix_space.
tokenizer: ../../fixtures/pre-tokenizers/byte-level-prefix-space.json
properties: none
cases:
  - name: the first word gets a space
    text: "a b"
    expect: {ids: [256, 257], tokens: ["Ġa", "Ġb"]}
  - name: a leading space is not doubled
    text: " a"
    expect: {ids: [256], tokens: ["Ġa"]}
  - name: a leading line feed still gets one
    text: "\na"
    expect: {ids: [220, 198, 64], tokens: ["Ġ", "Ċ", "a"]}
  - name: the added space captures an apostrophe
    text: "'s"
    expect: {ids: [261, 82], tokens: ["Ġ'", "s"]}
  - name: empty text gets none
    text: ""
    expect: {ids: [], tokens: []}
