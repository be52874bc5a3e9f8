# The Metaspace decoder with prepend_scheme "never".
tokenizer: ../../fixtures/decoders/metaspace-never.json
properties: none
cases:
  - name: the first marker is a space too
    ids: [5, 6]
    expect: {tokens: ["▁a", "▁b"], decoded: " a b"}
