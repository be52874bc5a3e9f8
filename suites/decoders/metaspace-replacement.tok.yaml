# The Metaspace decoder with "_" as its marker and prepend_scheme "first".
tokenizer: ../../fixtures/decoders/metaspace-replacement.json
properties: none
cases:
  - name: only the chosen marker is a space
    ids: [9, 9, 6]
    expect: {tokens: ["_a", "_a", "▁b"], decoded: "a a▁b"}
