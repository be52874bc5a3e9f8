# WhitespaceSplit, then Punctuation merged with the next, then Digits.
tokenizer: ../../fixtures/pre-tokenizers/sequence.json
properties: none
cases:
  - name: each step works on every piece of the last
    text: "a12.b c"
    expect: {ids: [2, 32, 33, 4], tokens: ["a", "12", ".b", "c"]}
  - name: a later step never joins what an earlier one cut
    text: "a, b"
    expect: {ids: [2, 31, 3], tokens: ["a", ",", "b"]}
