---
# Other installers' layouts, and AWS.
scenario:
  name: platforms
