# The special token <s> and the ordinary added token <t>.
tokenizer: ../../fixtures/added-tokens/special.json
properties: none
cases:
  - name: added tokens are found inside a word
    text: "a<s>b<t>c"
    expect: {ids: [64, 296, 65, 297, 66], decoded: "a<s>b<t>c"}
  - name: spaces on both sides are kept
    text: "a <s> b"
    expect: {ids: [64, 220, 296, 271], decoded: "a <s> b"}
  - name: tokens may touch
    text: "<s><s><t>"
    expect: {ids: [296, 296, 297], decoded: "<s><s><t>"}
  - name: a near miss is plain text
    text: "<s <S>"
    expect: {ids: [27, 82, 220, 27, 50, 29], decoded: "<s <S>"}
  - name: a false start does not hide a match
    text: "<<s>>"
    expect: {ids: [27, 296, 29], decoded: "<<s>>"}
  - name: a special token in the text is found when none are to be added
    text: "<s>a"
    options: {add_special_tokens: false}
    expect: {ids: [296, 64], decoded: "<s>a"}
  - name: skipping drops only the special one
    text: "a<s>b<t>"
    decode_options: {skip_special_tokens: true}
    expect: {ids: [64, 296, 65, 297], decoded: "ab<t>"}
  - name: "split_special_tokens makes only the special one plain text"
    text: "<s><t>"
    options: {split_special_tokens: true}
    expect: {ids: [27, 82, 29, 297], tokens: ["<", "s", ">", "<t>"]}
  - name: offsets count code points
    text: "😀<s>"
    expect: {ids: [172, 253, 246, 222, 296], offsets: [[0, 1], [0, 1], [0, 1], [0, 1], [1, 4]]}
