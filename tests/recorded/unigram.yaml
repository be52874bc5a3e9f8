# Recorded by the first release. Every later one must pass it as it stands, so never record it again.
tokenizer: unigram.json
properties: none
fingerprint:
  version: 1
  library: tokenizers
  versions: {tokenizers: "0.23.3"}
  parts:
    vocabulary: "d76d0d31a8fca833"
    scores: "946adf6791f84f8d"
    normalizer: "cb325503f575857b"
    pre-tokenizer: "e9c10c7d3544c668"
    model-options: "12ca7a50104b55a0"
    decoder: "e26205a4b06ce3ee"
    added-token-flags: "73881cc01adb5312"
    pad-id: "0"
    unk-id: "2"
    added-tokens: "ad85871abacdbbcb"
    texts: "60686671de666cb2"
    characters: "21d181d999eaacae"
    words: "a469c1e91fdcc989"
    unframed: "f2cb023e418b40d3"
    pairs: "03f660e54f04bd0d"
    type-ids: "a1a12369fdb28503"
    offsets: "558f1810678a426e"
    word-ids: "0efab56828eb9906"
    added-token-offsets: "09da6eb78b9ae448"
    padding: "f338d97e9166a79f"
    truncation: "ff28904a75d5a5ff"
    defaults: "0f001a45e3b6f065"
    decoding: "94db9546008a690a"
    default-decoding: "375c6c0a9c9c1896"
    vocabulary-decoding: "4e1249f1de9a80b7"
    special-decoding: "51582afdf3b3d7c8"
cases:
  - {text: the cat, pair: "\U0001F600", expect: {ids: [5, 55, 13, 9, 1, 131, 1], offsets: [[0, 3], [4, 5], [5, 6], [6, 7], [0, 0], [0, 1], [0, 0]]}}
