# The token cat with single_word.
tokenizer: ../../fixtures/added-tokens/single-word.json
properties: none
cases:
  - name: it matches as the whole text
    text: "cat"
    expect: {ids: [296], tokens: ["cat"]}
  - name: it matches between spaces and punctuation
    text: "a cat, (cat)"
    expect: {ids: [64, 220, 296, 11, 220, 7, 296, 8], tokens: ["a", "Ġ", "cat", ",", "Ġ", "(", "cat", ")"]}
  - name: a letter on either side prevents a match
    text: "cats scat"
    expect: {ids: [66, 64, 83, 82, 264, 66, 64, 83], tokens: ["c", "a", "t", "s", "Ġs", "c", "a", "t"]}
  - name: a digit or an underscore prevents a match
    text: "cat1 _cat"
    expect:
      ids: [66, 64, 83, 16, 220, 62, 66, 64, 83]
      tokens: ["c", "a", "t", "1", "Ġ", "_", "c", "a", "t"]
  - name: a letter of another script prevents a match
    text: "écat cat中"
    expect:
      ids: [127, 102, 66, 64, 83, 282, 64, 83, 160, 116, 255]
      tokens: ["Ã", "©", "c", "a", "t", "Ġc", "a", "t", "ä", "¸", "Ń"]
  - name: a combining mark prevents a match
    text: "cat\u0301"
    expect: {ids: [66, 64, 83, 136, 223], tokens: ["c", "a", "t", "Ì", "ģ"]}
  - name: a miss does not hide a later match
    text: "catcat cat"
    expect: {ids: [66, 64, 83, 66, 64, 83, 220, 296], tokens: ["c", "a", "t", "c", "a", "t", "Ġ", "cat"]}
