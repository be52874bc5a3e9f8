# BPE. The merges, in order: b c, a b, a a, c d, bc d, aa aa, é 😀. No merge makes the token cab.
tokenizer: ../../fixtures/models/bpe.json
properties: none
cases:
  - name: the earlier merge wins, not the leftmost pair
    text: "abc"
    expect: {ids: [1, 11], tokens: ["a", "bc"]}
  - name: a word in the vocabulary is still built by merges
    text: "cab"
    expect: {ids: [3, 12], tokens: ["c", "ab"]}
  - name: a merge may build on a merge
    text: "abcd"
    expect: {ids: [1, 15], tokens: ["a", "bcd"]}
  - name: equal pairs merge from the left
    text: "aaa"
    expect: {ids: [13, 1], tokens: ["aa", "a"]}
  - name: a run merges in rounds
    text: "aaaaaaa"
    expect: {ids: [16, 13, 1], tokens: ["aaaa", "aa", "a"]}
  - name: a better pair takes a letter from a run
    text: "aab"
    expect: {ids: [1, 12], tokens: ["a", "ab"]}
  - name: merges do not cross words
    text: "a b"
    expect: {ids: [1, 2], tokens: ["a", "b"]}
  - name: symbols are characters, not bytes or UTF-16 units
    text: "é😀😀"
    expect: {ids: [17, 6], tokens: ["é😀", "😀"]}
  - name: each unknown character is one unknown token
    text: "axñ🙂b"
    expect: {ids: [1, 0, 0, 0, 2], tokens: ["a", "<unk>", "<unk>", "<unk>", "b"]}
  - name: a repeated word gives the same ids
    text: "abcd abcd"
    expect: {ids: [1, 15, 1, 15], tokens: ["a", "bcd", "a", "bcd"]}
  - name: empty text
    text: ""
    expect: {ids: [], tokens: []}
