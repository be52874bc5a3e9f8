# The Replace decoder, from the regex _+ to a space.
tokenizer: ../../fixtures/decoders/replace-regex.json
properties: none
cases:
  - name: a run is one match
    ids: [2, 9, 3]
    expect: {tokens: ["a", "___", "b"], decoded: "a b"}
  - name: a run across tokens is two
    ids: [6, 5]
    expect: {tokens: ["a_", "_a"], decoded: "a  a"}
