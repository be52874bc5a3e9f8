# Canonical composition.
tokenizer: ../../fixtures/normalizers/nfc.json
properties: none
cases:
  - name: a letter and its accent compose
    text: "e\u0301"
    expect: {ids: [127, 102], decoded: "é"}
  - name: marks are put in order before they compose
    text: "a\u0302\u0323"
    expect: {ids: [157, 118, 255], decoded: "ậ"}
  - name: jamo compose into a syllable
    text: "\u1112\u1161\u11ab"
    expect: {ids: [169, 243, 250], decoded: "한"}
  - name: the Angstrom sign becomes a letter
    text: "\u212b"
    expect: {ids: [127, 227], decoded: "Å"}
  - name: an excluded composite comes apart
    text: "\u0958"
    expect: {ids: [156, 97, 243, 156, 97, 120], decoded: "क\u093c"}
  - name: compatibility forms stay
    text: "ﬁ²\xa0"
    expect: {ids: [171, 105, 223, 126, 110, 126, 254], decoded: "ﬁ²\xa0"}
  - name: an accent does not reach across a special token
    text: "e<s>\u0301"
    expect: {ids: [68, 296, 136, 223], decoded: "e<s>\u0301"}

  # Disputed: these do not count against a port.
  - name: a pair from Unicode 13 is not composed
    disputed: >-
      The reference's tables are older than this character. tokenizers 1.0.1 composes the two into U+11938.
    text: "\U00011935\U00011930"
    expect: {ids: [172, 239, 97, 113, 172, 239, 97, 108], decoded: "\U00011935\U00011930"}
