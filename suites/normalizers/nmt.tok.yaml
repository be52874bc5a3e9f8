# Nmt drops some controls and turns some separators into spaces.
tokenizer: ../../fixtures/normalizers/nmt.json
properties: none
cases:
  - name: most C0 controls and delete vanish
    text: "a\x01b\x0bc\x1fd\x7fe"
    expect: {ids: [64, 65, 66, 67, 68], decoded: "abcde"}
  - name: a null stays
    text: "a\x00b"
    expect: {ids: [64, 188, 65], decoded: "a\x00b"}
  - name: only two C1 controls vanish
    text: "a\x8f\x9fb\x85c"
    expect: {ids: [64, 65, 126, 227, 66], decoded: "ab\x85c"}
  - name: tab, line feed, form feed and return become spaces
    text: "a\tb\nc\x0cd\re"
    expect: {ids: [64, 271, 282, 290, 283], decoded: "a b c d e"}
  - name: zero-width and direction marks become spaces
    text: "a\u200bb\u200dc\u200fd\ufeffe"
    expect: {ids: [64, 271, 282, 290, 283], decoded: "a b c d e"}
  - name: the space marker and the replacement character become spaces
    text: "a▁b\ufffdc"
    expect: {ids: [64, 271, 282], decoded: "a b c"}
  - name: a no-break space stays
    text: "a\xa0b"
    expect: {ids: [64, 126, 254, 65], decoded: "a\xa0b"}
