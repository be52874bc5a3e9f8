# StripAccents drops every combining mark, and decomposes nothing.
tokenizer: ../../fixtures/normalizers/strip-accents.json
properties: none
cases:
  - name: a separate accent goes
    text: "e\u0301"
    expect: {ids: [68], decoded: "e"}
  - name: a composed letter stays
    text: "é"
    expect: {ids: [127, 102], decoded: "é"}
  - name: spacing and non-spacing marks both go
    text: "क\u093e\u0941"
    expect: {ids: [156, 97, 243], decoded: "क"}
  - name: a keycap loses its selector and its frame
    text: "1\ufe0f\u20e3"
    expect: {ids: [16], decoded: "1"}
  - name: a spacing accent is not a mark
    text: "^´"
    expect: {ids: [61, 126, 112], decoded: "^´"}
