# Strip on both sides.
tokenizer: ../../fixtures/normalizers/strip.json
properties: none
cases:
  - name: both ends go and the middle stays
    text: "  a  b  "
    expect: {ids: [64, 220, 271], decoded: "a  b"}
  - name: white space is Unicode's
    text: "\t\x85\xa0a\u3000\n"
    expect: {ids: [64], decoded: "a"}
  - name: a byte order mark and a zero-width space are not white space
    text: "\ufeffa\u200b"
    expect: {ids: [171, 119, 123, 64, 158, 222, 233], decoded: "\ufeffa\u200b"}
  - name: information separators are not white space
    text: "\x1ca\x1f"
    expect: {ids: [216, 64, 219], decoded: "\x1ca\x1f"}
  - name: white space alone becomes empty
    text: " \n "
    expect: {ids: [], decoded: ""}
  - name: each stretch between special tokens is stripped
    text: "a <s> b"
    expect: {ids: [64, 296, 65], decoded: "a<s>b"}
