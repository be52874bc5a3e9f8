# A case calls the wrapper as its user does, so its own defaults apply.
cases:
  - name: by default a padded batch of one
    text: Привет, мир
    expect:
      shapes: {ids: [1, 128], attention_mask: [1, 128]}
  - name: padding can be switched off
    text: Привет, мир
    options: {padding: false}
    decode_options: {skip_special_tokens: true}
    expect:
      tokens: ["[CLS]", При, "##вет", ",", мир, "[SEP]"]
      decoded: Привет, мир
  - name: a batch is cut to the length asked for
    batch: [один два три четыре, один]
    options: {max_length: 4, return_tensors: null}
    expect:
      attention_mask: [[1, 1, 1, 1], [1, 1, 1, 0]]
