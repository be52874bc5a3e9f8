# Under Lowercase, the token Cat is normalized and the token tX is not.
tokenizer: ../../fixtures/added-tokens/normalized.json
properties: none
cases:
  - name: it matches in any case
    text: "Cat CAT cat"
    expect: {ids: [296, 220, 296, 220, 296]}
  - name: tokens that are not normalized are found first
    text: "CatX"
    expect: {ids: [66, 64, 297]}
  - name: its span is that of the original text
    text: "İCAT"
    expect: {ids: [72, 136, 229, 296], offsets: [[0, 1], [0, 1], [0, 1], [1, 4]]}
