"""The expected result of each stage of a call, predicted from the result of the stage before it."""
