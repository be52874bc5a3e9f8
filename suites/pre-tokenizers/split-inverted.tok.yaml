# Split on [a-z]{1,2}, removed and inverted: only the matches are kept.
tokenizer: ../../fixtures/pre-tokenizers/split-inverted.json
properties: none
cases:
  - name: the text between matches is dropped
    text: "ab-12c"
    expect: {ids: [28, 4], tokens: ["ab", "c"]}
  - name: neighbouring matches stay apart
    text: "abcde"
    expect: {ids: [28, 30, 6], tokens: ["ab", "cd", "e"]}
  - name: a text with no match gives nothing
    text: "123"
    expect: {ids: [], tokens: []}
