# The WordPiece decoder with its defaults.
tokenizer: ../../fixtures/decoders/wordpiece.json
properties: none
cases:
  - name: continuations join and words get a space
    ids: [5, 14, 6]
    expect: {tokens: ["a", "##b", "b"], decoded: "ab b"}
  - name: a continuation at the start keeps its prefix
    ids: [14, 5]
    expect: {tokens: ["##b", "a"], decoded: "##b a"}
  - name: only one prefix is removed
    ids: [5, 16]
    expect: {tokens: ["a", "####"], decoded: "a##"}
  - name: "no space comes before . , ? or !"
    ids: [5, 7, 8, 9, 10]
    expect: {tokens: ["a", ".", ",", "?", "!"], decoded: "a.,?!"}
  - name: a colon keeps its space
    ids: [5, 11]
    expect: {tokens: ["a", ":"], decoded: "a :"}
  - name: some contractions join, but not 'll
    ids: [5, 17, 18, 19]
    expect: {tokens: ["a", "n't", "'s", "'ll"], decoded: "an't's 'll"}
  - name: clean-up sees one token at a time
    ids: [5, 12, 13, 20, 21]
    expect: {tokens: ["a", "'", "s", "do", "not"], decoded: "a ' s do not"}
  - name: special tokens are spaced like words
    ids: [2, 5, 3]
    expect: {tokens: ["[CLS]", "a", "[SEP]"], decoded: "[CLS] a [SEP]"}
  - name: the first token is found after skipping
    ids: [2, 14, 1, 5]
    decode_options: {skip_special_tokens: true}
    expect: {tokens: ["[CLS]", "##b", "[UNK]", "a"], decoded: "##b a"}
