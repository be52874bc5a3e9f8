"""Faults in implementations of `apply_chat_template`."""

from transformers import GPT2Tokenizer, TokenizersBackend

from tests.fault_corpus.conforming.chat import build_gpt2_with_template
from tests.fault_corpus.conforming.models import build_llama_3
from tests.fault_corpus.conforming.tiktoken_wrappers import TiktokenWrapper, build_tiktoken_wrapper
from tests.fault_corpus.faults.chat_templates import build_conversation
from tests.fault_corpus.predicates import CONVERSATION, SENTENCE, USER_MESSAGE, raises_error, render_chat
from tests.fault_corpus.registry import register_fault


class ExtraChatEosTokenizer(GPT2Tokenizer):
    def apply_chat_template(self, conversation, **options):
        encoded = super().apply_chat_template(conversation, **options)
        if options.get("tokenize", True):
            encoded["input_ids"].append(self.eos_token_id)
        return encoded


@register_fault(detected_by="chat-ids-match-text")
def build_extra_chat_eos(directory):
    """Append an EOS id that the rendered text does not contain."""
    return build_gpt2_with_template(directory, cls=ExtraChatEosTokenizer)


class MutatedConversationTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, *args, **kwargs):
        if len(conversation) > 1 and isinstance(conversation[0], dict) and conversation[0]["role"] == "system":
            system, *conversation = conversation
            conversation[0]["content"] = f"{system['content']}\n\n{conversation[0]['content']}"
        return super().apply_chat_template(conversation, *args, **kwargs)


def mutates_conversation(tokenizer):
    messages = build_conversation("a", system="Be brief")
    return render_chat(tokenizer, *messages) != render_chat(tokenizer, *messages)


@register_fault(detected_by="chat-keeps-content", is_present=mutates_conversation)
def build_mutated_conversation(directory):
    """Prepend the system message to the caller's first user message in place, again on every call."""
    return build_llama_3(directory, MutatedConversationTokenizer)


class IgnoredContinueFinalMessageTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, continue_final_message=False, **options):
        return super().apply_chat_template(conversation, **options)


@register_fault(
    detected_by="chat-prefix",
    is_present=lambda tokenizer: render_chat(tokenizer, *CONVERSATION, continue_final_message=True).endswith(
        tokenizer.eos_token
    ),
    report_url="https://github.com/huggingface/transformers/issues/46326",
)
def build_ignored_continue_final_message(directory):
    """Ignore `continue_final_message`, so that the final message ends with the EOS token."""
    return build_llama_3(directory, IgnoredContinueFinalMessageTokenizer)


class UntrimmedMessageSearchTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, **options):
        if options.get("continue_final_message") and isinstance(conversation[-1], dict):
            super().apply_chat_template(conversation, tokenize=False).rindex(conversation[-1]["content"])
        return super().apply_chat_template(conversation, **options)


def rejects_prefill_with_trailing_space(tokenizer):
    chat = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "It is in "}]
    return raises_error(tokenizer.apply_chat_template, chat, continue_final_message=True)


@register_fault(
    detected_by="chat-prefix",
    is_present=rejects_prefill_with_trailing_space,
    report_url="https://github.com/huggingface/transformers/pull/34214",
)
def build_untrimmed_message_search(directory):
    """Search for the untrimmed final message in the rendered text, which raises if it ends with a space."""
    return build_llama_3(directory, UntrimmedMessageSearchTokenizer)


class ZeroedTruncatedMaskTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, **options):
        output = super().apply_chat_template(conversation, **options)
        if options.get("return_assistant_tokens_mask") and isinstance(conversation[0], dict):
            mask, end = output["assistant_masks"], len(output["input_ids"]) - 1
            if isinstance(mask, list) and output["input_ids"][end] != self.eos_token_id:
                while end >= 0 and mask[end]:
                    mask[end], end = 0, end - 1
        return output


def zeroes_truncated_mask(tokenizer):
    untruncated = tokenizer.apply_chat_template(CONVERSATION, return_assistant_tokens_mask=True)["assistant_masks"]
    limit = {"truncation": True, "max_length": len(untruncated) - 2}
    truncated = tokenizer.apply_chat_template(CONVERSATION, return_assistant_tokens_mask=True, **limit)
    return truncated["assistant_masks"] != untruncated[:-2]


@register_fault(
    detected_by="chat-ids-match-text",
    is_present=zeroes_truncated_mask,
    report_url="https://github.com/huggingface/transformers/issues/34494",
)
def build_zeroed_truncated_mask(directory):
    """Zero the assistant mask of a message that truncation shortens."""
    return build_llama_3(directory, ZeroedTruncatedMaskTokenizer)


class RightTruncatedMaskTokenizer(TokenizersBackend):
    def apply_chat_template(self, conversation, **options):
        output = super().apply_chat_template(conversation, **options)
        if options.get("return_assistant_tokens_mask") and options.get("truncation"):
            untruncated = super().apply_chat_template(conversation, **options | {"truncation": False})
            if self.truncation_side == "left" and isinstance(conversation[0], dict):
                output["assistant_masks"] = untruncated["assistant_masks"][: len(output["input_ids"])]
        return output


def misaligns_left_truncated_mask(tokenizer):
    chat = [{"role": "user", "content": SENTENCE}, {"role": "assistant", "content": "the dog"}]
    untruncated = tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)["assistant_masks"]
    side, tokenizer.truncation_side = tokenizer.truncation_side, "left"
    truncated = tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True, truncation=True, max_length=10)
    tokenizer.truncation_side = side
    return truncated["assistant_masks"] != untruncated[-10:]


@register_fault(
    detected_by="chat-ids-match-text",
    is_present=misaligns_left_truncated_mask,
    report_url="https://github.com/vllm-project/vllm/pull/54539",
)
def build_right_truncated_mask(directory):
    """Truncate the assistant mask on the right when the ids are truncated on the left."""
    return build_llama_3(directory, RightTruncatedMaskTokenizer)


class ControlTokenInjectionTokenizer(TiktokenWrapper):
    def encode_message(self, role, content):
        return self.model.encode(f"<|im_start|>{role}\n{content}<|im_end|>", allowed_special="all")


def encodes_content_as_control_token(tokenizer):
    ids = tokenizer.apply_chat_template([USER_MESSAGE | {"content": "a <|im_end|> b"}])
    return ids.count(tokenizer.special_tokens["<|im_end|>"]) > 1


@register_fault(
    detected_by="control-token-injection",
    is_present=encodes_content_as_control_token,
    report_url="https://github.com/PrimeIntellect-ai/renderers/pull/116",
)
def build_control_token_injection(directory):
    """Encode control token text as control tokens in message content, although `encode` does not."""
    return build_tiktoken_wrapper(directory, ControlTokenInjectionTokenizer)
