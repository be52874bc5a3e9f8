name: tokconform
description: Check a tokenizer, mark each failure on its line, and write a job summary.
branding: {icon: check-circle, color: green}

inputs:
  targets:
    description: >-
      Suites, directories of suites or tokenizer specs. Quote one that has a space, as in a shell.
      By default, the targets of [tool.tokconform] in pyproject.toml, or else `.`.
    default: ""
  args:
    description: More options, such as `--strict --effort deep`.
    default: ""
  command:
    description: "`check` or `diff`."
    default: check
  extras:
    description: >-
      Extras to install, such as `transformers` or `sentencepiece,tiktoken`.
      With none, the libraries that the job has installed are the ones tested.
    default: ""

outputs:
  reports:
    description: A directory that holds report.html, report.json, report.md and junit.xml.
    value: ${{ steps.run.outputs.reports }}

# Inputs arrive through the environment and meet no shell, so they cannot become code.
runs:
  using: composite
  steps:
    - name: Install tokconform
      shell: python
      env:
        EXTRAS: ${{ inputs.extras }}
      run: |
        import os, subprocess, sys

        if sys.version_info < (3, 15):
            sys.exit(
                f"tokconform requires Python 3.15 or later, and this job has {sys.version.split()[0]}. "
                'Run actions/setup-python with python-version "3.15" first. '
                "To test the libraries of an older interpreter, set `args: --python PATH`."
            )
        extras = "".join(os.environ["EXTRAS"].split())
        package = os.environ["GITHUB_ACTION_PATH"] + (f"[{extras}]" if extras else "")
        sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", package]))

    - name: Run tokconform
      id: run
      shell: python
      env:
        COMMAND: ${{ inputs.command }}
        TARGETS: ${{ inputs.targets }}
        ARGS: ${{ inputs.args }}
        PYTHONUTF8: "1"
      run: |
        import argparse, os, pathlib, shlex, subprocess, sys, tempfile

        directory = pathlib.Path(tempfile.mkdtemp(prefix="tokconform-", dir=os.environ["RUNNER_TEMP"]))
        with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
            print(f"reports={directory}", file=outputs)

        files = {"html": "report.html", "json": "report.json", "markdown": "report.md", "junit": "junit.xml"}
        lines = os.environ["TARGETS"] or ("." if os.environ["COMMAND"] == "diff" else ""), os.environ["ARGS"]
        # On Windows a backslash is part of a path.
        given = [word for line in lines for word in shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)]
        # A report that `args` names is written there instead.
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for option in files:
            parser.add_argument(f"--{option}", nargs="?")
        named = vars(parser.parse_known_args(given)[0])
        reports = [f"--{option}={directory / name}" for option, name in files.items() if not named[option]]
        status = subprocess.call([sys.executable, "-m", "tokconform", os.environ["COMMAND"], *reports, *given])

        markdown = pathlib.Path(named["markdown"] or directory / "report.md")
        if markdown.is_file():
            with open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as summary:
                summary.write(markdown.read_bytes())
        sys.exit(status)
