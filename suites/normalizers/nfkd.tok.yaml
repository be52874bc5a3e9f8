# Compatibility decomposition.
tokenizer: ../../fixtures/normalizers/nfkd.json
properties: none
cases:
  - name: forms fold and accents come off
    text: "ﬁé"
    expect: {ids: [69, 72, 68, 136, 223], decoded: "fie\u0301"}
  - name: a long s with a dot decomposes twice
    text: "ẛ"
    expect: {ids: [82, 136, 229], decoded: "s\u0307"}
  - name: a bracketed syllable comes apart into jamo
    text: "㈜"
    expect: {ids: [7, 157, 226, 234, 157, 227, 106, 8], decoded: "(\u110c\u116e)"}
  - name: the longest expansion has 18 characters
    text: "\ufdfa"
    expect:
      ids: [148, 113, 149, 226, 149, 231, 220, 148, 100, 149, 226, 149, 226, 149, 229, 220, 148, 117, 149, 226, 149, 232, 149, 229, 220, 149, 230, 148, 111, 149, 226, 149, 227]
      decoded: "\u0635\u0644\u0649 \u0627\u0644\u0644\u0647 \u0639\u0644\u064a\u0647 \u0648\u0633\u0644\u0645"
