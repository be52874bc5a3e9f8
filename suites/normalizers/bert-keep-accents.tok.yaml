# BertNormalizer with lowercase on and strip_accents off.
tokenizer: ../../fixtures/normalizers/bert-keep-accents.json
properties: none
cases:
  - name: case goes and accents stay
    text: "É\x00中\tA"
    expect: {ids: [127, 102, 220, 160, 116, 255, 220, 258], decoded: "é 中  a"}
  - name: a dotted capital I keeps its dot as a mark
    text: "İ"
    expect: {ids: [72, 136, 229], decoded: "i\u0307"}
