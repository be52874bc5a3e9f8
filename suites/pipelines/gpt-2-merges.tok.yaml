# BPE merges over bytes, with a learned vocabulary.
tokenizer: ../../fixtures/byte-bpe/tokenizer.json
properties: none
cases:
  - name: a common word merges whole
    text: " tokenizer"
    expect: {ids: [384], tokens: ["Ġtokenizer"], decoded: " tokenizer"}
  - name: the same word merges differently without its space
    text: "tokenizer"
    expect:
      ids: [83, 78, 281, 77, 72, 89, 261]
      tokens: ["t", "o", "ke", "n", "i", "z", "er"]
      decoded: "tokenizer"
  - name: a rare word is made of shorter merges
    text: " lowering"
    expect: {ids: [505, 301], tokens: ["Ġlower", "ing"], decoded: " lowering"}
  - name: a capital changes the merges
    text: " World"
    expect: {ids: [347, 265, 329], tokens: ["ĠW", "or", "ld"], decoded: " World"}
  - name: a merge may end inside a character
    text: " naïve"
    expect: {ids: [289, 353, 107, 284], tokens: ["Ġn", "aÃ", "¯", "ve"], decoded: " naïve"}
  - name: merges may span several characters
    text: "世界"
    expect: {ids: [363], tokens: ["ä¸ĸçķĮ"], decoded: "世界"}
  - name: merges stop where the pattern cuts
    text: "a\n\nthe"
    expect: {ids: [64, 198, 198, 83, 257], tokens: ["a", "Ċ", "Ċ", "t", "he"], decoded: "a\n\nthe"}
  - name: a long run merges from the left
    text: "           "
    expect: {ids: [499, 499, 279, 220], tokens: ["ĠĠĠĠ", "ĠĠĠĠ", "ĠĠ", "Ġ"], decoded: "           "}
