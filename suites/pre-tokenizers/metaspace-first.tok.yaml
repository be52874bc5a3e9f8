# Metaspace with prepend_scheme "first".
tokenizer: ../../fixtures/pre-tokenizers/metaspace-first.json
properties: none
cases:
  - name: only the start of the text gets a marker
    text: "a<s>b c"
    expect: {ids: [29, 1, 3, 31], tokens: ["▁a", "<s>", "b", "▁c"]}
  - name: text after an opening special token gets no marker
    text: "<s>a"
    expect: {ids: [1, 2], tokens: ["<s>", "a"]}
  - name: a real space after a special token still counts
    text: "<s> a"
    expect: {ids: [1, 29], tokens: ["<s>", "▁a"]}
