# The ByteLevel post-processor adds no token, and trims spaces from offsets.
tokenizer: ../../fixtures/post-processors/byte-level.json
properties: none
cases:
  - name: offsets leave out the space before a word
    text: " a a"
    expect: {ids: [258, 258], tokens: ["Ġa", "Ġa"], offsets: [[1, 2], [3, 4]]}
  - name: a line feed is not trimmed
    text: "a\n"
    expect: {ids: [64, 198], tokens: ["a", "Ċ"], offsets: [[0, 1], [1, 2]]}
  - name: each byte of a character has the whole character's span
    text: "🙂 a"
    expect:
      ids: [172, 253, 247, 224, 258]
      tokens: ["ð", "Ł", "Ļ", "Ĥ", "Ġa"]
      offsets: [[0, 1], [0, 1], [0, 1], [0, 1], [2, 3]]
