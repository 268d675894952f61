"""How a request ended, as the evidence records it."""

#: Errors that mean that nothing answers, as opposed to something that answers and refuses.
NO_ANSWER = ("refused", "timeout", "no-route")
#: Of an etcd member that answers, and whose JSON gateway does not work.
NO_GATEWAY = "no-gateway"
