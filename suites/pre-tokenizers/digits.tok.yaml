# Digits keeps each run of digits together.
tokenizer: ../../fixtures/pre-tokenizers/digits.json
properties: none
cases:
  - name: a run is one piece
    text: "ab123c"
    expect: {ids: [40, 42, 4], tokens: ["ab", "123", "c"]}
  - name: a decimal point splits a number
    text: "-3.14"
    expect: {ids: [31, 30, 32, 45], tokens: ["-", "3", ".", "14"]}
  - name: digits of other scripts join the run
    text: "a1\u0663２b"
    expect: {ids: [2, 50, 3], tokens: ["a", "1\u0663２", "b"]}
  - name: fractions, superscripts and Roman numerals count
    text: "a½²Ⅷb"
    expect: {ids: [2, 54, 3], tokens: ["a", "½²Ⅷ", "b"]}
  - name: Chinese numerals are letters
    text: "a三b"
    expect: {ids: [58], tokens: ["a三b"]}
