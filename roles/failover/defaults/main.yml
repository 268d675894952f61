---
quorate_fix: []
