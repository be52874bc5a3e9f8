# Lowercase maps one character at a time, with no context and no locale.
tokenizer: ../../fixtures/normalizers/lowercase.json
properties: none
cases:
  - name: letters of any script
    text: "AÉЖΩ"
    expect: {ids: [64, 127, 102, 140, 114, 139, 231], decoded: "aéжω"}
  - name: a final sigma is not given its final form
    text: "ΟΔΟΣ"
    expect: {ids: [138, 123, 138, 112, 138, 123, 139, 225], decoded: "οδοσ"}
  - name: a dotted capital I becomes two characters
    text: "İI"
    expect: {ids: [72, 136, 229, 72], decoded: "i\u0307i"}
  - name: sharp s is lowered, not folded to ss
    text: "ẞß"
    expect: {ids: [127, 253, 127, 253], decoded: "ßß"}
  - name: a title-case digraph
    text: "ǅ"
    expect: {ids: [131, 228], decoded: "ǆ"}
  - name: a letter beyond the basic plane
    text: "\U00010400"
    expect: {ids: [172, 238, 238, 101], decoded: "\U00010428"}
  - name: the Kelvin sign becomes a plain k
    text: "\u212a"
    expect: {ids: [74], decoded: "k"}
