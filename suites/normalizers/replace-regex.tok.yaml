# Replace with the regex \s{2,}|\d and the content "_".
tokenizer: ../../fixtures/normalizers/replace-regex.json
properties: none
cases:
  - name: a run is one match, and a single space is none
    text: "a   b c"
    expect: {ids: [64, 62, 65, 282], decoded: "a_b c"}
  - name: every match is replaced
    text: "a12"
    expect: {ids: [64, 62, 62], decoded: "a__"}
  - name: white space is Unicode's
    text: "a\u3000\xa0b"
    expect: {ids: [64, 62, 65], decoded: "a_b"}
  - name: digits are Unicode's decimal ones
    text: "\u0663²"
    expect: {ids: [62, 126, 110], decoded: "_²"}
