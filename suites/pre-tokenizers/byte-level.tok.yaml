# ByteLevel with GPT-2's pattern built in, and no prefix space.
tokenizer: ../../fixtures/pre-tokenizers/byte-level.json
properties: none
cases:
  - name: a word takes the space before it
    text: "a bc"
    expect: {ids: [64, 257], tokens: ["a", "Ġbc"]}
  - name: a run of spaces leaves its last to the next word
    text: "a   b"
    expect: {ids: [64, 259, 256], tokens: ["a", "ĠĠ", "Ġb"]}
  - name: letters, digits and punctuation part
    text: "ab12!?"
    expect: {ids: [262, 263, 264], tokens: ["ab", "12", "!?"]}
  - name: a lower-case contraction splits off
    text: "it's"
    expect: {ids: [267, 268], tokens: ["it", "'s"]}
  - name: an upper-case contraction is cut at its apostrophe
    text: "IT'S"
    expect: {ids: [270, 6, 50], tokens: ["IT", "'", "S"]}
  - name: a contraction after a tab
    text: "\t's"
    expect: {ids: [197, 268], tokens: ["ĉ", "'s"]}
  - name: a character of several bytes stays in its word
    text: "né 中"
    expect: {ids: [275, 278], tokens: ["nÃ©", "Ġä¸Ń"]}
  - name: a combining mark is not a letter
    text: "e\u0301a"
    expect: {ids: [68, 280, 64], tokens: ["e", "Ìģ", "a"]}
  - name: empty text
    text: ""
    expect: {ids: [], tokens: []}
