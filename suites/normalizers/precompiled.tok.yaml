# SentencePiece's compiled nmt_nfkc character map.
tokenizer: ../../fixtures/normalizers/precompiled.json
properties: none
cases:
  - name: compatibility forms fold
    text: "ﬁ²Ａ"
    expect: {ids: [69, 72, 17, 32], decoded: "fi2A"}
  - name: a letter and its accent compose
    text: "e\u0301"
    expect: {ids: [127, 102], decoded: "é"}
  - name: a control vanishes
    text: "a\x01b"
    expect: {ids: [64, 65], decoded: "ab"}
  - name: tabs and zero-width spaces become spaces
    text: "a\tb\u200bc"
    expect: {ids: [64, 271, 282], decoded: "a b c"}
  - name: spaces are neither trimmed nor squeezed
    text: " a  b "
    expect: {ids: [258, 220, 271, 220], decoded: " a  b "}
  - name: case stays
    text: "AÉ"
    expect: {ids: [32, 127, 231], decoded: "AÉ"}
  - name: the wide tilde stays, unlike in NFKC
    text: "～"
    expect: {ids: [171, 121, 252], decoded: "～"}
  - name: a character beyond the basic plane folds
    text: "\U0001d400"
    expect: {ids: [32], decoded: "A"}
  - name: a character past the end of the map stays
    text: "\U0002fa2f"
    expect: {ids: [172, 107, 101, 107], decoded: "\U0002fa2f"}

  # Disputed: these do not count against a port.
  - name: jamo are not composed
    disputed: >-
      SentencePiece composes them with the same map. The reference looks up only clusters under six bytes.
    text: "\u1112\u1161\u11ab"
    expect: {ids: [157, 226, 240, 157, 227, 94, 157, 228, 104], decoded: "\u1112\u1161\u11ab"}
  - name: a return and line feed become one space
    disputed: >-
      SentencePiece gives two spaces with the same map. The reference replaces the whole cluster by its first
      match.
    text: "a\r\nb"
    expect: {ids: [64, 271], decoded: "a b"}
  - name: a mark after a folded letter is lost
    disputed: >-
      SentencePiece keeps the mark with the same map. The reference replaces the whole cluster by its first
      match.
    text: "ª\u0331"
    expect: {ids: [64], decoded: "a"}
