# The Metaspace decoder with its defaults.
tokenizer: ../../fixtures/decoders/metaspace.json
properties: none
cases:
  - name: markers become spaces, except the first
    ids: [5, 3, 6]
    expect: {tokens: ["▁a", "b", "▁b"], decoded: "ab b"}
  - name: a first token with no marker loses nothing
    ids: [2, 6]
    expect: {tokens: ["a", "▁b"], decoded: "a b"}
  - name: after a lone opening marker the next is a space
    ids: [4, 5]
    expect: {tokens: ["▁", "▁a"], decoded: " a"}
  - name: after an opening special token the marker is a space
    ids: [1, 5]
    expect: {tokens: ["<s>", "▁a"], decoded: "<s> a"}
  - name: after a skipped opening token the marker is dropped
    ids: [1, 5]
    decode_options: {skip_special_tokens: true}
    expect: {tokens: ["<s>", "▁a"], decoded: "a"}
  - name: every marker of a later token is a space
    ids: [2, 7, 8]
    expect: {tokens: ["a", "▁▁", "a▁b"], decoded: "a  a b"}

  # Disputed: these do not count against a port.
  - name: every marker of the first token is dropped
    disputed: >-
      Only a leading marker was added by encoding. The reference also drops the space between a and b.
    ids: [8, 5]
    expect: {tokens: ["a▁b", "▁a"], decoded: "ab a"}
