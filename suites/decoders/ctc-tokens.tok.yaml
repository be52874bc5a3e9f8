# The CTC decoder, with the blank "_" and the word delimiter "/".
tokenizer: ../../fixtures/decoders/ctc-tokens.json
properties: none
cases:
  - name: the chosen tokens act
    ids: [4, 6, 4, 7, 5]
    expect: {tokens: ["a", "_", "a", "/", "b"], decoded: "aa b"}
  - name: the usual blank and delimiter are only text
    ids: [2, 3]
    expect: {tokens: ["<pad>", "|"], decoded: "<pad>|"}
