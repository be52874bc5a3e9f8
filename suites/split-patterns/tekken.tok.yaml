# The pattern of Mistral's Tekken: GPT-4o's, with single digits and no contractions.
tokenizer: ../../fixtures/split-patterns/tekken.json
properties: none
cases:
  - name: a capital starts a new word
    text: "camelCase"
    expect: {ids: [259, 262], tokens: ["camel", "Case"]}
  - name: an apostrophe leads its word
    text: "it'sx"
    expect: {ids: [264, 266], tokens: ["it", "'sx"]}
  - name: each digit stands alone
    text: "a 123"
    expect: {ids: [64, 220, 16, 17, 18], tokens: ["a", "Ġ", "1", "2", "3"]}
  - name: a mark is part of its word
    text: "e\u0301a"
    expect: {ids: [274], tokens: ["eÌģa"]}
  - name: punctuation takes line ends and then slashes
    text: "a;\n//b"
    expect: {ids: [64, 277, 65], tokens: ["a", ";Ċ//", "b"]}
