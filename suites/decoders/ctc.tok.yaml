# The CTC decoder, with the blank "<pad>" and the word delimiter "|".
tokenizer: ../../fixtures/decoders/ctc.json
properties: none
cases:
  - name: repeats collapse
    ids: [4, 4, 5, 5, 4]
    expect: {tokens: ["a", "a", "b", "b", "a"], decoded: "aba"}
  - name: a blank keeps a double letter
    ids: [4, 2, 4]
    expect: {tokens: ["a", "<pad>", "a"], decoded: "aa"}
  - name: the delimiter becomes a space, even at the end
    ids: [4, 3, 3, 5, 3]
    expect: {tokens: ["a", "|", "|", "b", "|"], decoded: "a b "}
  - name: blanks alone give nothing
    ids: [2, 2]
    expect: {tokens: ["<pad>", "<pad>"], decoded: ""}
