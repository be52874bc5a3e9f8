# Prepend puts a space marker before each stretch of text.
tokenizer: ../../fixtures/normalizers/prepend.json
properties: none
cases:
  - name: the marker goes first
    text: "a b"
    expect: {ids: [158, 244, 223, 64, 271], decoded: "▁a b"}
  - name: empty text gets none
    text: ""
    expect: {ids: [], decoded: ""}
  - name: a marker is added even when one is there
    text: "▁a"
    expect: {ids: [158, 244, 223, 158, 244, 223, 64], decoded: "▁▁a"}
  - name: each stretch between special tokens gets one
    text: "a<s>b"
    expect: {ids: [158, 244, 223, 64, 296, 158, 244, 223, 65], decoded: "▁a<s>▁b"}
  - name: a special token alone gets none
    text: "<s>"
    expect: {ids: [296], decoded: "<s>"}
