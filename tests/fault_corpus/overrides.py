"""Support for faults that override `_encode_plus` of a transformers tokenizer."""


def is_text_batch(text, options):
    if options.get("is_split_into_words"):
        return False
    return isinstance(text, list) and all(isinstance(row, str) for row in text)


def get_rows(encoded, field="input_ids"):
    """Return the mutable rows of `field`, or no rows if it is missing or a tensor."""
    value = encoded.get(field)
    if not isinstance(value, list):
        return []
    if value and isinstance(value[0], list):
        return value
    return [value]


class OutputMutationMixin:
    """Pass the output of every encoding method to the subclass's `mutate_output`."""

    def _encode_plus(self, text, text_pair=None, **options):
        encoded = super()._encode_plus(text, text_pair=text_pair, **options)
        self.mutate_output(encoded, [text] if isinstance(text, str) else text, options)
        return encoded
