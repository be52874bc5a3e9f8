# BPE with both affixes. The merges: a ##b</w>, ##b ##c</w>.
tokenizer: ../../fixtures/models/bpe-prefix-and-suffix.json
properties: none
cases:
  - name: an unknown symbol takes neither affix
    text: "axa ax"
    expect: {ids: [1, 0, 4, 1, 0], tokens: ["a", "<unk>", "##a</w>", "a", "<unk>"]}
  - name: the last symbol carries both affixes
    text: "cca"
    expect: {ids: [9, 11, 4], tokens: ["c", "##c", "##a</w>"]}
  - name: a word of one letter has only the suffix
    text: "a"
    expect: {ids: [2], tokens: ["a</w>"]}
  - name: merges keep the outer affixes
    text: "ab abc"
    expect: {ids: [13, 1, 14], tokens: ["ab</w>", "a", "##bc</w>"]}
