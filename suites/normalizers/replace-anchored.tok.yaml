# Replace with the regex ^a|b$ and empty content.
tokenizer: ../../fixtures/normalizers/replace-anchored.json
properties: none
cases:
  - name: anchors hold at the ends of the text
    text: "aabb"
    expect: {ids: [64, 65], decoded: "ab"}
  - name: anchors hold at the ends of each line
    text: "acb\nacb"
    expect: {ids: [66, 198, 66], decoded: "c\nc"}
  - name: anchors hold beside a special token
    text: "cb<s>ac"
    expect: {ids: [66, 296, 66], decoded: "c<s>c"}
  - name: nothing may be left
    text: "ab"
    expect: {ids: [], decoded: ""}
