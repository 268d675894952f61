---
# For ansible-builder.
version: 1
dependencies:
  python: meta/ee-requirements.txt
  system: meta/ee-bindep.txt
