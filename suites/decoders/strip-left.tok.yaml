# The Strip decoder, taking up to one "_" from the start of a token.
tokenizer: ../../fixtures/decoders/strip-left.json
properties: none
cases:
  - name: every token is stripped
    ids: [5, 5, 6]
    expect: {tokens: ["_a", "_a", "a_"], decoded: "aaa_"}
  - name: no more than the count goes
    ids: [7]
    expect: {tokens: ["__a__"], decoded: "_a__"}
  - name: a token may vanish
    ids: [2, 4, 3]
    expect: {tokens: ["a", "_", "b"], decoded: "ab"}
