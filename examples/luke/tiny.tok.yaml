# A byte-level BPE of twenty tokens, small enough to follow by eye.
tokenizer:
  class: LukeTokenizer
  vocab: [l, o, w, e, r, s, t, i, d, n, Ġ, Ġl, Ġn, Ġlo, Ġlow, er, Ġlowest, Ġnewer, Ġwider, <unk>]
  merges: [Ġ l, Ġl o, Ġlo w, e r]
  entity_vocab: ["[PAD]", "[UNK]", "[MASK]", "[MASK2]"]
properties: none
known_failures:
  - check: version 5 marks a character outside the vocabulary
    reason: transformers 5 builds the model with no unknown token, so the character is dropped
cases:
  - name: only what has a merge is merged
    text: lower newer
    options: {add_special_tokens: false}
    expect:
      tokens: [l, o, w, er, Ġ, n, e, w, er]
      ids: [0, 1, 2, 15, 10, 9, 3, 2, 15]
  - name: a prefix space lets the first word merge
    text: lower
    tokenizer_args: {add_prefix_space: true}
    options: {add_special_tokens: false}
    expect: {tokens: [Ġlow, er]}
  - name: a piece outside the vocabulary is unknown
    tokens: [er, slow, <unk>]
    expect: {ids: [15, 19, 19]}
  - name: version 4 marks a character outside the vocabulary
    when: transformers<5
    text: lax
    options: {add_special_tokens: false}
    expect: {ids: [0, 19, 19]}
  - name: version 5 marks a character outside the vocabulary
    when: transformers>=5
    text: lax
    options: {add_special_tokens: false}
    expect: {ids: [0, 19, 19]}
