# FixedLength of 3.
tokenizer: ../../fixtures/pre-tokenizers/fixed-length.json
properties: none
cases:
  - name: the last piece may be short
    text: "abcdefg"
    expect: {ids: [33, 35, 8], tokens: ["abc", "def", "g"]}
  - name: an exact multiple leaves no empty piece
    text: "abcdef"
    expect: {ids: [33, 35], tokens: ["abc", "def"]}
  - name: length counts code points
    text: "é😀中a😀"
    expect: {ids: [39, 40], tokens: ["é😀中", "a😀"]}
  - name: a cut may part a letter from its accent
    text: "abe\u0301"
    expect: {ids: [42, 31], tokens: ["abe", "\u0301"]}
  - name: the count restarts after a special token
    text: "ab<s>cdef"
    expect: {ids: [32, 1, 44, 7], tokens: ["ab", "<s>", "cde", "f"]}
