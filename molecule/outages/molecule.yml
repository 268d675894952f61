---
# The five outages: what each fault does to the real programs, and that the audit names it.
scenario:
  name: outages
