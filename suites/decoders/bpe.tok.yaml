# BPEDecoder with the suffix "</w>".
tokenizer: ../../fixtures/decoders/bpe.json
properties: none
cases:
  - name: a suffix becomes a space, except the last
    ids: [2, 5, 4]
    expect: {tokens: ["a", "b</w>", "a</w>"], decoded: "ab a"}
  - name: an unfinished word
    ids: [4, 3]
    expect: {tokens: ["a</w>", "b"], decoded: "a b"}
  - name: a special token gets no space after it
    ids: [4, 1, 5]
    expect: {tokens: ["a</w>", "<s>", "b</w>"], decoded: "a <s>b"}
  - name: the last token is found after skipping
    ids: [4, 1]
    decode_options: {skip_special_tokens: true}
    expect: {tokens: ["a</w>", "<s>"], decoded: "a"}
