# Metaspace with prepend_scheme "never".
tokenizer: ../../fixtures/pre-tokenizers/metaspace-never.json
properties: none
cases:
  - name: the first word has no marker
    text: "a b"
    expect: {ids: [2, 29], tokens: ["a", "▁b"]}
  - name: a leading space is kept
    text: " a"
    expect: {ids: [31], tokens: ["▁a"]}
