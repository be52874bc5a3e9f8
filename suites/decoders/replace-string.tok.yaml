# The Replace decoder, from the string "__" to a space.
tokenizer: ../../fixtures/decoders/replace-string.json
properties: none
cases:
  - name: every match in a token is replaced
    ids: [7, 3]
    expect: {tokens: ["__a__", "b"], decoded: " a b"}
  - name: matches do not overlap
    ids: [9]
    expect: {tokens: ["___"], decoded: " _"}
  - name: a match cannot span tokens
    ids: [6, 5]
    expect: {tokens: ["a_", "_a"], decoded: "a__a"}
