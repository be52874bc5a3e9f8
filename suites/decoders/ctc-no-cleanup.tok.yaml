# The CTC decoder with cleanup off.
tokenizer: ../../fixtures/decoders/ctc-no-cleanup.json
properties: none
cases:
  - name: the delimiter stays as it is
    ids: [4, 3, 5]
    expect: {tokens: ["a", "|", "b"], decoded: "a|b"}
  - name: repeats and blanks still go
    ids: [4, 4, 2, 4]
    expect: {tokens: ["a", "a", "<pad>", "a"], decoded: "aa"}
