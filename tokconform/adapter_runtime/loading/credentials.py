"""Recognize the credentials in loader arguments, commands and URLs, which must never be printed or stored."""

from __future__ import annotations

import re
from collections.abc import Mapping

from tokconform.adapter_runtime.inputs import Options

MASK = "***"
_CREDENTIAL_NAME = re.compile(
    r"^token$|(^|_)((auth|access|api|hf|hub|hugging_?face|git_?(hub|lab)|gh|bearer|session|refresh|sas)_?token"
    r"|(api|access|account|private|secret)_?key|auth|authorization|credentials?|passw(or)?d|secret|headers|cookies?)$"
)
# `pad_token` and `image_token` are special tokens, so these names also need a value that looks random.
_AMBIGUOUS_NAME = re.compile(r"(^|_)(token|key|pat|sig|signature)$")
_OPAQUE_VALUE = re.compile(r"(?=\D*\d)[A-Za-z0-9][\w.~+/=%-]{15,}", re.ASCII)
_CREDENTIAL_VALUE = re.compile(
    r"\b(hf_[A-Za-z0-9]{20,}|(gh[pousr]_|github_pat_|glpat-|sk-|xox[abps]-)[\w-]{8,}|AIza[\w-]{30,}|A[KS]IA[A-Z0-9]{16})"
    r"|(?<=://)[^/\s]+(?=@)|(?<=\bBearer )[^\s'\"]+"
)
_QUERY_PARAMETER = re.compile(r"[?&]([\w-]+)=(?=([^\s&'\"]+))")
_COMMAND_PARAMETER = re.compile(
    r"""(?<![\w-])(?=--|[\w-]+(?:=|":))([\w-]+)(?:=|":\s*|\s+)(?=('[^']+'|"[^"]+"|[^\s&'"]+))"""
)
"""`--name value`, `name=value` or JSON's `"name": value`. A lookahead matches the value, which may nest a parameter."""


def remove_credentials(args: Options) -> Options:
    """Return `args` without the arguments that contain a credential at any depth. `token=True` is kept."""
    return {name: value for name, value in args.items() if not _contains_credential(name, value)}


def _contains_credential(name: str, value: object) -> bool:
    if isinstance(value, bool | None):
        return False
    if _is_credential(name, value):
        return True
    if isinstance(value, Mapping):  # a vocabulary maps words such as "secret" to ids
        return any(_contains_credential(str(key), item) for key, item in value.items() if not isinstance(item, int))
    if isinstance(value, list | tuple):
        return any(_contains_credential("", item) for item in value)
    return _mask_parameters(_QUERY_PARAMETER, str(value)) != str(value)


def _is_credential(name: str, value: object) -> bool:
    name = re.sub(r"-|(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")
    is_opaque = isinstance(value, str) and _OPAQUE_VALUE.fullmatch(value)
    return bool(_CREDENTIAL_NAME.search(name) or (is_opaque and _AMBIGUOUS_NAME.search(name)))


def mask_command(command: str) -> str:
    """Return `command` with each credential replaced by `MASK`. A variable reference such as `$HF_TOKEN` is kept."""
    return _mask_parameters(_COMMAND_PARAMETER, command)


def _mask_parameters(pattern: re.Pattern[str], text: str) -> str:
    parts, end = [], 0
    for match in pattern.finditer(text):
        value = match[2].strip("'\"")
        if match.start(2) >= end and not value.startswith(("$", "--")) and _is_credential(match[1], value):
            parts += [text[end : match.start(2)], MASK]
            end = match.end(2)
    return _CREDENTIAL_VALUE.sub(MASK, "".join([*parts, text[end:]]))


def redact_url(url: str, mask: str = "") -> str:
    """Replace the user information and the query of `url` with `mask`, or remove them if `mask` is empty."""
    user_information, query = (f"{mask}@", f"?{mask}") if mask else ("", "")
    url = re.sub(r"(?s)^(\w+:/*).*@", rf"\1{user_information}", url)
    return re.sub(r"(?s)\?.*", query, url)
