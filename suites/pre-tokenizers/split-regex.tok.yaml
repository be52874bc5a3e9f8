# Split on the regex \d+|(?<=a)b|\bc, isolated.
tokenizer: ../../fixtures/pre-tokenizers/split-regex.json
properties: none
cases:
  - name: the text between matches is kept
    text: "xy12z"
    expect: {ids: [34, 35, 27], tokens: ["xy", "12", "z"]}
  - name: digits are Unicode's decimal ones
    text: "x1\u0663²"
    expect: {ids: [25, 38, 31], tokens: ["x", "1\u0663", "²"]}
  - name: a look-behind
    text: "abxbx"
    expect: {ids: [2, 3, 42], tokens: ["a", "b", "xbx"]}
  - name: a word boundary knows accented letters
    text: "écx-cx"
    expect: {ids: [47, 4, 25], tokens: ["écx-", "c", "x"]}
