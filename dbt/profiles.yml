# The plugin creates the sources, as views over the Parquet files of the lake that EVALLAKE_LAKE names.
evallake:
  target: lake
  outputs:
    lake:
      type: duckdb
      path: "{{ env_var('EVALLAKE_DBT_DATABASE', 'models.duckdb') }}"
      threads: 1
      keep_open: true
      config_options:
        autoinstall_known_extensions: false
      plugins:
        - module: evallake.warehouse.scoring.dbt_plugin
