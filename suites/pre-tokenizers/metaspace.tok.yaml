# Metaspace with its defaults: always prepend, and split before each marker.
tokenizer: ../../fixtures/pre-tokenizers/metaspace.json
properties: none
cases:
  - name: each word starts with a marker
    text: "a bc"
    expect: {ids: [31, 33], tokens: ["▁a", "▁bc"]}
  - name: a leading space is not doubled
    text: " a"
    expect: {ids: [31], tokens: ["▁a"]}
  - name: each extra space is a piece
    text: "a   b"
    expect: {ids: [31, 28, 28, 32], tokens: ["▁a", "▁", "▁", "▁b"]}
  - name: a trailing space is a piece
    text: "a "
    expect: {ids: [31, 28], tokens: ["▁a", "▁"]}
  - name: only U+0020 is replaced
    text: "a\tb\xa0c"
    expect: {ids: [41], tokens: ["▁a\tb\xa0c"]}
  - name: a marker in the text acts as a space
    text: "▁a▁b"
    expect: {ids: [31, 32], tokens: ["▁a", "▁b"]}
  - name: text after a special token gets a marker
    text: "a<s>b"
    expect: {ids: [31, 1, 32], tokens: ["▁a", "<s>", "▁b"]}
  - name: empty text gets none
    text: ""
    expect: {ids: [], tokens: []}
