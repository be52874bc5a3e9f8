# The Strip decoder, taking up to two "_" from the end of a token.
tokenizer: ../../fixtures/decoders/strip-right.json
properties: none
cases:
  - name: fewer than the count may go
    ids: [6, 5]
    expect: {tokens: ["a_", "_a"], decoded: "a_a"}
  - name: no more than the count goes
    ids: [7, 9]
    expect: {tokens: ["__a__", "___"], decoded: "__a_"}
