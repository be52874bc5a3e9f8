# BPE with fuse_unk. The merges are those of the bpe suite.
tokenizer: ../../fixtures/models/bpe-fuse-unknown.json
properties: none
cases:
  - name: a run of unknown characters is one token
    text: "axñ🙂b"
    expect: {ids: [1, 0, 2], tokens: ["a", "<unk>", "b"]}
  - name: a known character ends the run
    text: "xxcabxx"
    expect: {ids: [0, 3, 12, 0], tokens: ["<unk>", "c", "ab", "<unk>"]}
  - name: runs do not fuse across words
    text: "xx xx"
    expect: {ids: [0, 0], tokens: ["<unk>", "<unk>"]}
