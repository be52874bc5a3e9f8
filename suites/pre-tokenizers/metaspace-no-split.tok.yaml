# Metaspace with split off.
tokenizer: ../../fixtures/pre-tokenizers/metaspace-no-split.json
properties: none
cases:
  - name: the whole text is one piece
    text: "a  b c"
    expect: {ids: [34], tokens: ["▁a▁▁b▁c"]}
  - name: a special token still divides it
    text: "a b<s>c"
    expect: {ids: [35, 1, 36], tokens: ["▁a▁b", "<s>", "▁c"]}
