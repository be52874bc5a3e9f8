# Whisper: a prompt of special tokens, and timestamps that are not special.
tokenizer: ../../fixtures/pipelines/whisper.json
properties: none
cases:
  - name: the prompt comes first
    text: " Hello world."
    expect:
      ids: [657, 658, 220, 501, 365, 13, 656]
      tokens: ["<|startoftranscript|>", "<|notimestamps|>", "Ġ", "Hello", "Ġworld", ".", "<|endoftext|>"]
      decoded: "<|startoftranscript|><|notimestamps|> Hello world.<|endoftext|>"
  - name: a timestamp survives skipping
    text: "<|0.00|> Hello"
    decode_options: {skip_special_tokens: true}
    expect:
      ids: [657, 658, 659, 220, 501, 656]
      tokens: ["<|startoftranscript|>", "<|notimestamps|>", "<|0.00|>", "Ġ", "Hello", "<|endoftext|>"]
      decoded: "<|0.00|> Hello"
