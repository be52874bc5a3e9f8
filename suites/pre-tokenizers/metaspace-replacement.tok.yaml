# Metaspace with "_" as its marker.
tokenizer: ../../fixtures/pre-tokenizers/metaspace-replacement.json
properties: none
cases:
  - name: spaces become the chosen marker
    text: "a b_c"
    expect: {ids: [30, 31, 32], tokens: ["_a", "_b", "_c"]}
  - name: the usual marker is an ordinary character
    text: "a▁b"
    expect: {ids: [36], tokens: ["_a▁b"]}
