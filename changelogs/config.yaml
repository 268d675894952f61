---
title: quorate.k8s
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
output:
  - file: CHANGELOG.md
    format: md
notesdir: fragments
keep_fragments: false
ignore_other_fragment_extensions: true
prelude_section_name: release_summary
prelude_section_title: Release Summary
use_fqcn: true
