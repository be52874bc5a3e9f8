# Replace with the string ".." and the content "$0". Both are literal.
tokenizer: ../../fixtures/normalizers/replace-string.json
properties: none
cases:
  - name: a dot matches only a dot
    text: "abc."
    expect: {ids: [64, 65, 66, 13], decoded: "abc."}
  - name: the content is not a back-reference
    text: "a..b"
    expect: {ids: [64, 3, 15, 65], decoded: "a$0b"}
  - name: every match is replaced
    text: "..a.."
    expect: {ids: [3, 15, 64, 3, 15], decoded: "$0a$0"}
  - name: matches do not overlap
    text: "..."
    expect: {ids: [3, 15, 13], decoded: "$0."}
