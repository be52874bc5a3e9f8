# GPT-NeoX and Pythia: NFC, and runs of spaces as added tokens.
tokenizer: ../../fixtures/pipelines/gpt-neox.json
properties: none
cases:
  - name: a run of spaces is taken before the word can have one
    text: "a  the"
    expect: {ids: [64, 658, 83, 257], tokens: ["a", "  ", "t", "he"], decoded: "a  the"}
  - name: the longest run is taken first
    text: "a    the"
    expect: {ids: [64, 657, 259], tokens: ["a", "   ", "Ġthe"], decoded: "a    the"}
  - name: accents are composed
    text: " cafe\u0301"
    expect: {ids: [454], tokens: ["ĠcafÃ©"], decoded: " café"}
