# A released plugin's tests are a fixture, and need that plugin to be installed.
collect_ignore_glob = ["format-*"]
