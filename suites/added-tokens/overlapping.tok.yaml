# The added tokens ab, abc, bcde, a.c, two spaces and four spaces.
tokenizer: ../../fixtures/added-tokens/overlapping.json
properties: none
cases:
  - name: the longest match at one place wins
    text: "abc"
    expect: {ids: [297], tokens: ["abc"]}
  - name: the leftmost match beats a longer one
    text: "abcde"
    expect: {ids: [297, 67, 68], tokens: ["abc", "d", "e"]}
  - name: a failed longer match falls back to the shorter
    text: "abd"
    expect: {ids: [296, 67], tokens: ["ab", "d"]}
  - name: a token is not a regex
    text: "axc a.c"
    expect: {ids: [64, 87, 66, 220, 299], tokens: ["a", "x", "c", "Ġ", "a.c"]}
  - name: a run of spaces is taken greedily
    text: "x       y"
    expect: {ids: [87, 301, 300, 220, 88], tokens: ["x", "    ", "  ", "Ġ", "y"]}
