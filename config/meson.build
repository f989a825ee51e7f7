shared_data = get_option('datadir') / 'perfstatd'

install_data('openapi.yml', 'io.perfstatd.Control.varlink', install_dir: shared_data)
install_data('grafana/perfstatd.json', install_dir: shared_data / 'grafana')
install_data('rules/node-exporter.yml', 'rules/perfstatd.yml', install_dir: shared_data / 'rules')
