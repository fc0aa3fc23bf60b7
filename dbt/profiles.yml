# dbt runs in a temporary copy of this folder, so the database beside it is thrown away with it.
# The path is relative because a profile that changes between calls defeats partial parsing.
evallake:
  target: scratch
  outputs:
    scratch:
      type: duckdb
      path: scratch.duckdb
      threads: 1
      config_options:
        autoinstall_known_extensions: false
