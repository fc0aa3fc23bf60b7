name: evallake
config-version: 2
profile: evallake

flags:
  send_anonymous_usage_stats: false

models:
  evallake:
    +materialized: table
