# Digits with individual_digits.
tokenizer: ../../fixtures/pre-tokenizers/digits-individual.json
properties: none
cases:
  - name: each digit stands alone
    text: "ab123c"
    expect: {ids: [36, 28, 29, 30, 4], tokens: ["ab", "1", "2", "3", "c"]}
  - name: fractions and superscripts stand alone too
    text: "½²\u0663"
    expect: {ids: [31, 32, 33], tokens: ["½", "²", "\u0663"]}
  - name: a digit beyond the basic plane is one piece
    text: "a\U0001d7d8\U0001d7d9"
    expect: {ids: [2, 34, 35], tokens: ["a", "\U0001d7d8", "\U0001d7d9"]}
