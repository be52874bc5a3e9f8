"""The configuration and the sessions of a pytest run."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pytest

from tokconform.adapter_runtime.errors import TokconformError
from tokconform.cli.configuration import Configuration, find_configuration
from tokconform.cli.options import parse_settings
from tokconform.cli.runs import Project
from tokconform.reports.text import sanitize_text
from tokconform.runner.session import Session
from tokconform.runner.settings import Settings


class PytestProject:
    def __init__(self, config: pytest.Config, directory: Path, random_seed: int, test_files: Collection[str]) -> None:
        """Read the configuration of `directory`. It is trusted, as a conftest.py there is."""
        try:
            configuration = find_configuration(directory, is_trusted=True)
        except TokconformError as error:
            raise pytest.UsageError(sanitize_text(str(error))) from None
        options = {
            "specs": config.option.tokconform_tokenizer,
            "effort": config.option.tokconform_effort,
            "seed": config.option.tokconform_seed,
            "strict": config.option.tokconform_strict or None,
            "fuzz_seconds": config.option.tokconform_for,
        }
        explicit_options = {name: value for name, value in options.items() if value is not None}
        self.project = Project(configuration, explicit_options, random_seed)
        self.collected_suites: dict[Path, bool] = {}
        """For each suite, whether it was first collected as a configured target, and not by pytest's own search."""
        self._config, self._test_files = config, test_files
        self._sessions: list[Session] = []

    def get_session(self, settings: Settings | None = None) -> Session:
        """Return the session for `settings`, by default those of pytest's options alone."""
        if settings is None:
            arguments = Configuration().merge_options(self.project.explicit_options)
            settings = parse_settings(arguments, self.project.random_seed)
        replays_failures = settings.replays_failures or self._config.getoption("lf", False)
        settings = replace(settings, replays_failures=replays_failures, test_files=self._test_files)
        for session in self._sessions:
            if session.settings == settings:
                return session
        self._sessions.append(Session(settings))
        return self._sessions[-1]
