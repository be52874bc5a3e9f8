# WhitespaceSplit cuts at white space alone.
tokenizer: ../../fixtures/pre-tokenizers/whitespace-split.json
properties: none
cases:
  - name: punctuation stays on its word
    text: "hi, you?!"
    expect: {ids: [35, 39], tokens: ["hi,", "you?!"]}
  - name: runs and ends leave no empty piece
    text: "  a \t\nb "
    expect: {ids: [2, 3], tokens: ["a", "b"]}
  - name: white space is Unicode's
    text: "a\x85b\xa0c\u2028d"
    expect: {ids: [2, 3, 4, 5], tokens: ["a", "b", "c", "d"]}
  - name: zero-width characters are not white space
    text: "a\u200bb\ufeffc"
    expect: {ids: [47], tokens: ["a\u200bb\ufeffc"]}
  - name: information separators are not white space
    text: "a\x1cb"
    expect: {ids: [49], tokens: ["a\x1cb"]}
