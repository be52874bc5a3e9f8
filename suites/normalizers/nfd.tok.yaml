# Canonical decomposition.
tokenizer: ../../fixtures/normalizers/nfd.json
properties: none
cases:
  - name: an accent comes off its letter
    text: "é"
    expect: {ids: [68, 136, 223], decoded: "e\u0301"}
  - name: decomposition is recursive
    text: "ậ"
    expect: {ids: [64, 136, 96, 136, 224], decoded: "a\u0323\u0302"}
  - name: marks are sorted by combining class
    text: "a\u0301\u0323"
    expect: {ids: [64, 136, 96, 136, 223], decoded: "a\u0323\u0301"}
  - name: marks of one class keep their order
    text: "a\u0308\u0301"
    expect: {ids: [64, 136, 230, 136, 223], decoded: "a\u0308\u0301"}
  - name: a syllable comes apart into jamo
    text: "한"
    expect: {ids: [157, 226, 240, 157, 227, 94, 157, 228, 104], decoded: "\u1112\u1161\u11ab"}
  - name: compatibility forms stay
    text: "ﬁ²"
    expect: {ids: [171, 105, 223, 126, 110], decoded: "ﬁ²"}
