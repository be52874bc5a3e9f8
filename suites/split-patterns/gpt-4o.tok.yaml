# The pattern of GPT-4o (o200k).
tokenizer: ../../fixtures/split-patterns/gpt-4o.json
properties: none
cases:
  - name: a capital starts a new word
    text: "camelCase"
    expect: {ids: [259, 262], tokens: ["camel", "Case"]}
  - name: capitals stay with the lower case after them
    text: "HTTPServer"
    expect: {ids: [272], tokens: ["HTTPServer"]}
  - name: capitals at the end are a word
    text: "myURL"
    expect: {ids: [273, 275], tokens: ["my", "URL"]}
  - name: a contraction stays on its word
    text: "it's IT'S"
    expect: {ids: [279, 283], tokens: ["it's", "ĠIT'S"]}
  - name: only one contraction stays
    text: "he'd've"
    expect: {ids: [287, 289], tokens: ["he'd", "'ve"]}
  - name: a mark is part of its word
    text: "क\u093fत"
    expect: {ids: [296], tokens: ["à¤ķà¤¿à¤¤"]}
  - name: caseless letters join either case
    text: "A中b中C"
    expect: {ids: [303, 34], tokens: ["Aä¸Ńbä¸Ń", "C"]}
  - name: a title-case letter counts as a capital
    text: "aǅb"
    expect: {ids: [64, 306], tokens: ["a", "Çħb"]}
  - name: digits go in threes from the left
    text: "a 12345"
    expect: {ids: [64, 220, 309, 310], tokens: ["a", "Ġ", "123", "45"]}
  - name: punctuation takes line ends and then slashes
    text: "a;\n//b"
    expect: {ids: [64, 316, 65], tokens: ["a", ";Ċ//", "b"]}
  - name: white space runs up to its last line end
    text: "a \n \n  b"
    expect: {ids: [64, 320, 220, 321], tokens: ["a", "ĠĊĠĊ", "Ġ", "Ġb"]}
  - name: spaces before a digit part
    text: "a   1"
    expect: {ids: [64, 326, 220, 16], tokens: ["a", "ĠĠ", "Ġ", "1"]}
