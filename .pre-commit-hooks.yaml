- id: hiparch-lint
  name: hiparch lint
  description: Find mistakes with AMD GPU targets in build scripts.
  entry: hiparch lint
  language: python
  types: [text]
  # Each run reads the whole project around the changed files, so one run is enough.
  require_serial: true
