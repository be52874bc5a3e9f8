tokenizer: ../byte-bpe
properties: none
fingerprint:
  version: 3
  library: transformers
  versions: {transformers: "5.27.1", tokenizers: "0.23.3"}
  parts:
    bos-id: "656"
    eos-id: "656"
    pad-id: "657"
    unk-id: "656"
    added-tokens: "a70adaecda77a81d"
    batch-options: "1400b8c7686b5ac7"
    overflow-windows: "ccff80bb50fa8346"
    text-calls: "1b32ee857ff8e914"
    split-word-calls: "da02cbb44c819d27"
    target-calls: "f7d87bc1b7d208e5"
    unusual-arguments: "a6d769519e05a9b7"
    pad-calls: "5769d43ebe4eb535"
    alignment-calls: "e0de5724e895deb4"
    decode-calls: "4e4906e3ade799a2"
    token-calls: "5cdef5d6d0a5bf91"
    sequence-calls: "37e671555354e247"
    attributes: "08e7314c721365a7"
    chat-calls: "07bad5be0eb7c3f1"
    template-engine: "135e797b913b373e"
    after-add-tokens: "7974cc4d4097dc16"
    after-add-special-tokens: "f5026086ef090c39"
    after-settings: "60be7d329616c800"
    after-saving: "4032c096677b6cff"
    after-pickling: "953d31ddde2d77c4"
    after-template-settings: "784316c75fb3af1a"
    after-several-changes: "24e254e8bfaefffe"
    loader-arguments: "bff9c29540da7d9d"
