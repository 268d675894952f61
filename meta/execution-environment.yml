---
# For ansible-builder.
dependencies:
  python: meta/ee-requirements.txt
  system: meta/ee-bindep.txt
