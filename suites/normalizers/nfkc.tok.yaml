# Compatibility composition.
tokenizer: ../../fixtures/normalizers/nfkc.json
properties: none
cases:
  - name: ligatures, superscripts and wide letters fold
    text: "ﬁ²Ａ"
    expect: {ids: [69, 72, 17, 32], decoded: "fi2A"}
  - name: a half-width kana composes with its voicing mark
    text: "ｶ\uff9e"
    expect: {ids: [159, 224, 105], decoded: "ガ"}
  - name: fixed-width spaces become plain ones
    text: "a\xa0b\u3000c"
    expect: {ids: [64, 271, 282], decoded: "a b c"}
  - name: a spacing accent becomes a space and a mark
    text: "a´"
    expect: {ids: [64, 220, 136, 223], decoded: "a \u0301"}
  - name: one character may become several
    text: "½…™"
    expect: {ids: [16, 158, 223, 226, 17, 13, 13, 13, 51, 44], decoded: "1⁄2...TM"}
  - name: a mathematical letter beyond the basic plane
    text: "\U0001d400"
    expect: {ids: [32], decoded: "A"}
  - name: zero-width characters stay
    text: "a\u200bb"
    expect: {ids: [64, 158, 222, 233, 65], decoded: "a\u200bb"}
