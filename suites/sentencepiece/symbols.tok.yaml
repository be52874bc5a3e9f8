# Unigram with the user-defined symbols <sep>, <sep>x and line feed, and the control symbol <cls>.
tokenizer: ../../fixtures/sentencepiece/symbols.model
properties: none
cases:
  - name: a user-defined symbol is found inside a word
    text: "a<sep>the"
    expect: {ids: [14, 4, 13, 19], tokens: ["▁a", "<sep>", "t", "he"], decoded: "a<sep>the"}
  - name: the dummy prefix comes before an opening symbol
    text: "<sep>"
    expect: {ids: [7, 4], tokens: ["▁", "<sep>"], decoded: "<sep>"}
  - name: the longest symbol wins
    text: "<sep>x"
    expect: {ids: [7, 5], tokens: ["▁", "<sep>x"], decoded: "<sep>x"}
  - name: spaces around a symbol are kept
    text: "a  \n the"
    expect: {ids: [14, 7, 7, 6, 9], tokens: ["▁a", "▁", "▁", "\n", "▁the"], decoded: "a  \n the"}
  - name: a control symbol in the text is only text
    text: "<cls>"
    expect: {ids: [7, 216, 296, 54, 11, 217], tokens: ["▁", "<", "c", "l", "s", ">"], decoded: "<cls>"}
