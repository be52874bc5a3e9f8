# The ByteLevel normalizer maps each UTF-8 byte to a printable character, and does not split.
tokenizer: ../../fixtures/normalizers/byte-level.json
properties: none
cases:
  - name: a space gets a stand-in and no prefix is added
    text: "a b"
    expect: {ids: [64, 271], tokens: ["a", "Ġb"]}
  - name: each byte of a character is mapped
    text: "é😀"
    expect: {ids: [127, 102, 172, 253, 246, 222], tokens: ["Ã", "©", "ð", "Ł", "ĺ", "Ģ"]}
  - name: controls, delete and the soft hyphen's byte are shifted
    text: "\x00\n\x7f\xad"
    expect: {ids: [188, 198, 221, 126, 255], tokens: ["Ā", "Ċ", "ġ", "Â", "Ń"]}
  - name: a stand-in in the text is mapped like any letter
    text: "Ġ"
    expect: {ids: [128, 254], tokens: ["Ä", "ł"]}
