"""Run Hypothesis in the interpreter that has the user's strategies and profiles. Importing this needs no Hypothesis."""
