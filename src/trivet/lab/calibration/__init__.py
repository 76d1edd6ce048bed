"""How often an evaluator is right, on stored rounds whose truth is known."""
