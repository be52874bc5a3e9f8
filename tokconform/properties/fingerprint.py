"""Compare a tokenizer with the fingerprint in its suite."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tokconform.adapter_runtime.api_probes.parts import API_PARTS
from tokconform.adapter_runtime.declarations.file_entries import read_declared_entries
from tokconform.adapter_runtime.findings import Finding
from tokconform.adapter_runtime.inputs import Input
from tokconform.adapter_runtime.libraries.detection import LIBRARIES
from tokconform.adapter_runtime.tokenizer_under_test import TokenizerUnderTest
from tokconform.check_requirements import CheckRequirements
from tokconform.properties.registry import Clause, Property
from tokconform.suite.digests import DECLARATIONS, FEATURES, PARTS, compute_fingerprint, digest_entries, get_library
from tokconform.suite.model import Fingerprint, Suite

FINGERPRINT_CHECK_ID = "fingerprint"

_ALL_PROBES = Input(steps=[Input()])
"""A placeholder input for the whole sequence of probe calls, which no single case can reproduce."""
_DIGEST_PATTERN = re.compile(r"[0-9a-f]{16}")


def create_fingerprint_check(suite: Suite) -> Property:
    def check_fingerprint(tokenizer: TokenizerUnderTest, _: Input) -> Iterator[Finding]:
        return _find_mismatches(suite, tokenizer)

    clause = Clause(check_fingerprint, inputs=lambda _: [_ALL_PROBES], shrinks=False)
    requirements = CheckRequirements(needs_unmodified_tokenizer=True, compares_fingerprint=True)
    summary = "The tokenizer behaves as it did when the suite was recorded."
    return Property(FINGERPRINT_CHECK_ID, summary, clauses=[clause], requirements=requirements)


def is_other_implementation(suite: Suite, tokenizer: TokenizerUnderTest) -> bool:
    """Return whether `tokenizer` replaces the declared one of `suite`, and is not of the recorded library.

    Such a tokenizer, a port for example, may lack features of the recorded one.
    """
    assert suite.fingerprint
    return not _is_declared_tokenizer(suite) and get_library(tokenizer) != suite.fingerprint.library


def _is_declared_tokenizer(suite: Suite) -> bool:
    source, declared_source = suite.tokenizer, suite.own_tokenizer
    return bool(source and declared_source and source.standalone_spec == declared_source.standalone_spec)


def _find_mismatches(suite: Suite, tokenizer: TokenizerUnderTest) -> Iterator[Finding]:
    recorded = suite.fingerprint
    assert recorded
    program = f"import tokconform\nassert tokconform.check({str(suite.path)!r}, tokenizer=tok, only='fingerprint')"
    finding = Finding(_ALL_PROBES, location=recorded.location, python=program)
    if not recorded.parts:
        yield replace(finding, message="it has not been recorded. Run tokconform record.", cause="unrecorded")
        return
    current = _compute_current_fingerprint(suite, recorded, tokenizer)
    release_changes: list[str] = []
    if recorded.version == 1:
        changed, incomparable = compare_version_1_parts(recorded, current)
    else:
        is_port = is_other_implementation(suite, tokenizer)
        changed, incomparable = _compare_parts(recorded, current, is_port)
        if not is_port:
            api_changes, release_changes, missing_parts = _compare_api_parts(recorded, current)
            changed += api_changes
            incomparable += missing_parts
        may_lack_files = is_port or not (current.files or _is_declared_tokenizer(suite))
        shared_files = _get_file_names(recorded.files) & _get_file_names(current.files)
        for origin in _find_changed_keys(recorded.files, current.files):
            if not may_lack_files or origin.partition(": ")[0] in shared_files:
                changed.append(origin)
            elif origin in recorded.files:
                incomparable.append(origin)
    if changed:
        changes = ", ".join(_describe_change(name, recorded, current) for name in changed)
        yield replace(
            finding,
            message=f"changed: {changes}. To see the texts: {_build_diff_command(suite, recorded, current)}",
            cause="+".join(name.replace(": ", ":").replace(" ", "-") for name in changed),
            origin=", ".join(name for name in changed if name not in PARTS),
        )
    if release_changes:
        yield replace(
            finding,
            message=f"recorded with {_describe_environment(recorded)}, and these differ with "
            f"{_describe_environment(current)}: {', '.join(release_changes)}",
            cause="library-api-changed",
            severity="warned",
            affects="code that uses the library's less common options and methods",
        )
    if incomparable:
        names = ", ".join(dict.fromkeys(name.partition(": ")[0] for name in incomparable))
        yield replace(
            finding,
            message=f"recorded with {_describe_environment(recorded)}, so these could not be compared: {names}",
            cause="unjudged",
            severity="warned",
            affects=f"a change in one of them that only shows with {_describe_environment(current)}",
        )


def _compute_current_fingerprint(suite: Suite, recorded: Fingerprint, tokenizer: TokenizerUnderTest) -> Fingerprint:
    """Compute the fingerprint of `tokenizer` in the version, and with the parts, of `recorded`."""
    current = compute_fingerprint(tokenizer, {*recorded.parts, *FEATURES}, recorded.version)
    if recorded.revision and recorded.revision == current.revision:  # a commit's files cannot change
        current = replace(current, files=recorded.files)
    elif recorded.files:
        current = replace(current, files=digest_entries(read_declared_entries(tokenizer.adapter, suite.tokenizer)))
    # Version 1 stores the name of a user-defined class as the library, and renaming the class is not a change.
    is_user_class = not tokenizer.adapter.library and recorded.library not in LIBRARIES
    if recorded.version == 1 and is_user_class and _is_declared_tokenizer(suite):
        return replace(current, library=recorded.library)
    return current


def compare_version_1_parts(recorded: Fingerprint, current: Fingerprint) -> tuple[list[str], list[str]]:
    """Return the parts that changed, and those that cannot be compared, by the rules of version 1."""
    is_same_library = recorded.library == current.library
    is_same_release = is_same_library and recorded.versions == current.versions
    changed, incomparable = [], []
    for name in PARTS:
        if name in API_PARTS or recorded.parts.get(name) == current.parts.get(name):
            continue
        if name in recorded.parts and name in current.parts:
            is_change = is_same_release or name not in DECLARATIONS
        elif name in FEATURES:
            is_change = is_same_library
        else:
            is_change = is_same_release and name in recorded.parts
        if is_change:
            changed.append(name)
        elif name in recorded.parts:
            incomparable.append(name)
    return changed, incomparable


def _compare_parts(recorded: Fingerprint, current: Fingerprint, is_port: bool) -> tuple[list[str], list[str]]:
    """Return the parts that changed, and those that cannot be compared, by the rules from version 2 on."""
    if is_port:
        return compare_version_1_parts(recorded, current)
    changed, incomparable = compare_version_1_parts(recorded, replace(current, library=recorded.library))
    # Another release may serialize the same pipeline differently. That is accepted where the files would show an edit.
    accepted = [name for name in incomparable if name in DECLARATIONS and recorded.files]
    return [name for name in PARTS if name in changed + incomparable and name not in accepted], accepted


def _compare_api_parts(recorded: Fingerprint, current: Fingerprint) -> tuple[list[str], list[str], list[str]]:
    """Return the API parts that changed, those that another release may have changed, and those that are missing.

    A part is missing if it needs a package that is not installed, or if the vocabulary has outgrown its limit.
    """
    changed, release_changes, missing = [], [], []
    for name, part in API_PARTS.items():
        if name not in recorded.parts or recorded.parts[name] == current.parts.get(name):
            continue
        if name not in current.parts:
            missing.append(name)
        elif part.is_portable or recorded.versions == current.versions:
            changed.append(name)
        else:
            release_changes.append(name)
    return changed, release_changes, missing


def _get_file_names(files: Mapping[str, str]) -> set[str]:
    return {origin.partition(": ")[0] for origin in files}


def _find_changed_keys(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]


def describe_changes(recorded: Fingerprint, current: Fingerprint) -> list[str]:
    """Describe each part and file entry that differs, and each property that is no longer evaluated."""
    names = _find_changed_keys(recorded.parts, current.parts)
    if recorded.files:
        names += _find_changed_keys(recorded.files, current.files)
    changes = []
    if recorded.version != current.version:
        changes.append(f"version ({recorded.version} to {current.version})")
    changes += (_describe_change(name, recorded, current) for name in names)
    return changes + [f"{id} (no longer evaluated)" for id in recorded.evaluated if id not in current.evaluated]


def _describe_change(name: str, recorded: Fingerprint, current: Fingerprint) -> str:
    """Return the name of a part or file entry, with its old and new value unless they are digests."""
    old, new = ({**fingerprint.parts, **fingerprint.files}.get(name) for fingerprint in (recorded, current))
    if old is None or new is None:
        return f"{name} ({'added' if old is None else 'removed'})"
    return name if _DIGEST_PATTERN.fullmatch(old) or _DIGEST_PATTERN.fullmatch(new) else f"{name} ({old} to {new})"


def _describe_environment(fingerprint: Fingerprint) -> str:
    return " and ".join(map(" ".join, fingerprint.versions.items())) or fingerprint.library


def _build_diff_command(suite: Suite, recorded: Fingerprint, current: Fingerprint) -> str:
    """Return a `diff` command. Its old side is the recorded library or model revision, or else the files in git."""
    source, declared_source = suite.tokenizer, suite.own_tokenizer
    new_spec = source.standalone_spec if source else "NEW"
    if recorded.library != current.library:
        old_spec = declared_source.standalone_spec if declared_source and declared_source != source else "OLD"
        return shlex.join(["tokconform", "diff", old_spec, new_spec])
    specs = [new_spec]
    if recorded.revision and current.revision and recorded.revision != current.revision:
        specs.insert(0, f"{new_spec.partition('@')[0]}@{recorded.revision}")
    elif declared_source and declared_source.standalone_spec != new_spec:
        specs.insert(0, declared_source.standalone_spec)
    version_options = []
    if recorded.versions != current.versions:
        version_options = [f"--old-with={name}=={version}" for name, version in recorded.versions.items()]
    loader_args = source.public_args if source else {}
    loader_options = [f"--arg={key}={json.dumps(value)}" for key, value in loader_args.items()]
    command = shlex.join(["tokconform", "diff", *specs, *version_options, *loader_options])
    if len(specs) == 1 and not version_options:
        command += f' --old-rev "$(git log -1 --format=%H -- {shlex.quote(str(suite.path))})"'
    return command
