"""Run sequences of steps on copies of a tokenizer, and check every live instance after each step."""
