"""How a request ended, as the evidence records it."""

#: Errors that mean that nothing answers, as opposed to something that answers and refuses.
NO_ANSWER = ("refused", "timeout", "no-route")
