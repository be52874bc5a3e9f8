# Entities by name and by span. In this vocabulary [PAD] is 0, [UNK] 1, [MASK] 2 and [MASK2] 3.
tokenizer: ../../fixtures/luke
properties: none
cases:
  - name: named entities, one of them unknown
    text: &rain Ada Lovelace left London in the rain.
    tokenizer_args: &short {max_mention_length: 8}
    options:
      entities: [Ada Lovelace, London, Rain]
      entity_spans: [[0, 12], [18, 24], [32, 36]]
      return_token_type_ids: true
    expect:
      fields:
        entity_ids: [7, 8, 1]
        entity_attention_mask: [1, 1, 1]
        entity_token_type_ids: [0, 0, 0]
        entity_position_ids:
          - [1, 2, 3, 4, 5, 6, 7, -1]
          - [11, 12, 13, -1, -1, -1, -1, -1]
          - [16, 17, 18, 19, -1, -1, -1, -1]
      slices:
        - {range: [1, 8], decoded: Ada Lovelace}
        - {range: [11, 14], decoded: " London"}
        - {range: [16, 20], decoded: " rain"}
  - name: a span with no name is masked
    text: *rain
    tokenizer_args: *short
    options: {entity_spans: [[18, 24]]}
    expect:
      fields:
        entity_ids: [2]
        entity_position_ids: [[11, 12, 13, -1, -1, -1, -1, -1]]
  - name: positions are filled to thirty by default
    text: *rain
    options: {entity_spans: [[18, 24]]}
    expect:
      shapes: {entity_position_ids: [1, 30]}
  - name: named entities in both halves of a pair
    text: *rain
    pair: &paris She went to Paris.
    tokenizer_args: *short
    options:
      entities: [London]
      entity_spans: [[18, 24]]
      entities_pair: [Paris]
      entity_spans_pair: [[12, 17]]
      return_token_type_ids: true
    expect:
      decoded: <s>Ada Lovelace left London in the rain.</s></s>She went to Paris.</s>
      fields:
        entity_ids: [8, 6]
        entity_attention_mask: [1, 1]
        entity_token_type_ids: [0, 0]
        entity_position_ids: &both [[11, 12, 13, -1, -1, -1, -1, -1], [29, 30, 31, 32, -1, -1, -1, -1]]
      slices:
        - {range: [29, 33], decoded: " Paris"}
  - name: spans alone in both halves of a pair
    text: *rain
    pair: *paris
    tokenizer_args: *short
    options: {entity_spans: [[18, 24]], entity_spans_pair: [[12, 17]]}
    expect:
      fields: {entity_ids: [2, 2], entity_position_ids: *both}
  - name: a row with no entity is padded
    batch: [*paris, *rain]
    tokenizer_args: {max_mention_length: 3}
    options: {entity_spans: [[], [[18, 24]]], padding: true}
    expect:
      fields:
        entity_ids: [[0], [2]]
        entity_attention_mask: [[0], [1]]
        entity_position_ids: [[[-1, -1, -1]], [[11, 12, 13]]]

  - name: entity classification wraps its span
    text: *rain
    tokenizer_args: {task: entity_classification, max_mention_length: 6}
    options: {entity_spans: [[18, 24]]}
    expect:
      slices:
        - {range: [11, 12], decoded: <ent>}
        - {range: [12, 15], decoded: " London"}
        - {range: [15, 16], decoded: <ent>}
      fields: {entity_ids: [2], entity_position_ids: [[11, 12, 13, 14, 15, -1]]}
  - name: pair classification wraps each span in its own token
    text: *rain
    tokenizer_args: {task: entity_pair_classification}
    options: {entity_spans: [[18, 24], [32, 36]]}
    expect:
      slices:
        - {range: [11, 12], decoded: <ent>}
        - {range: [15, 16], decoded: <ent>}
        - {range: [18, 19], decoded: <ent2>}
        - {range: [19, 23], decoded: " rain"}
        - {range: [23, 24], decoded: <ent2>}
      fields: {entity_ids: [2, 3]}
  - name: span classification gives each span's ends
    text: *rain
    tokenizer_args: {task: entity_span_classification}
    options: {entity_spans: [[0, 12], [18, 24]]}
    expect:
      fields: {entity_ids: [2, 2], entity_start_positions: [1, 11], entity_end_positions: [7, 13]}

  - name: entities must be a list
    text: *rain
    options: {entities: !tuple [London], entity_spans: [[18, 24]]}
    expect: &refused {raises: [ValueError, TypeError]}
  - name: spans must be a list
    text: *rain
    options: {entities: [London], entity_spans: !tuple [[18, 24]]}
    expect: *refused
  - name: an entity must be a string
    text: *rain
    options: {entities: [8], entity_spans: [[18, 24]]}
    expect: *refused
  - name: a span must be a pair
    text: *rain
    options: {entities: [London], entity_spans: [18]}
    expect: *refused
  - name: each entity needs a span
    text: *rain
    options: {entities: [London, Paris], entity_spans: [[18, 24]]}
    expect: {raises: ValueError}
  - name: entity classification takes one span
    text: *rain
    tokenizer_args: {task: entity_classification}
    options: {entity_spans: [[0, 12], [18, 24]]}
    expect: {raises: ValueError}
  - name: pair classification takes two spans
    text: *rain
    tokenizer_args: {task: entity_pair_classification}
    options: {entity_spans: [[18, 24]]}
    expect: {raises: ValueError}
  - name: span classification takes pairs
    text: *rain
    tokenizer_args: {task: entity_span_classification}
    options: {entity_spans: [0, 12, 18]}
    expect: *refused
