# BPE with end_of_word_suffix "</w>". The merges: a b</w>, b c</w>.
tokenizer: ../../fixtures/models/bpe-suffix.json
properties: none
cases:
  - name: the last symbol carries the suffix
    text: "cca"
    expect: {ids: [5, 5, 2], tokens: ["c", "c", "a</w>"]}
  - name: a word of one letter carries the suffix
    text: "a b"
    expect: {ids: [2, 4], tokens: ["a</w>", "b</w>"]}
  - name: a merge for the end applies only there
    text: "abab"
    expect: {ids: [1, 3, 7], tokens: ["a", "b", "ab</w>"]}
  - name: an unknown last character takes the suffix with it
    text: "abx"
    expect: {ids: [1, 3, 0], tokens: ["a", "b", "<unk>"]}
