"""Run checks in supervised worker processes, so that a crash or a hang is a finding."""
