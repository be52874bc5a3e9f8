# BPE with no byte fallback, which squeezes spaces.
tokenizer: ../../fixtures/sentencepiece/bpe-unknown.model
properties: none
cases:
  - name: a run of unknown characters is one token
    text: "a🧬🧬the"
    expect: {ids: [5, 0, 232, 4], decoded: "a ⁇ the"}
  - name: spaces are squeezed and trimmed
    text: "  the   world "
    expect: {ids: [6, 193], tokens: ["▁the", "▁world"], decoded: "the world"}
  - name: a tab is not a space
    text: "a\tthe"
    expect: {ids: [5, 0, 232, 4], decoded: "a ⁇ the"}
  - name: merges go by score
    text: "lowering tokenizers"
    expect:
      ids: [170, 8, 45, 63, 139, 131]
      tokens: ["▁low", "er", "ing", "▁toke", "niz", "ers"]
      decoded: "lowering tokenizers"
