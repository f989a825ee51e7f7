prefix = get_option('prefix')
# systemd looks in lib/, whatever libdir is.
unit_directory = prefix / 'lib/systemd/system'

foreach service : ['perfstatd.service', 'perfstatd-opener.service']
  configure_file(
    input: service + '.in',
    output: service,
    configuration: {'bindir': prefix / get_option('bindir'), 'libexecdir': prefix / get_option('libexecdir')},
    install_dir: unit_directory,
  )
endforeach
install_data('perfstatd.socket', 'perfstatd-http.socket', 'perfstatd-opener.socket', install_dir: unit_directory)
install_data('perfstatd.sysusers', rename: 'perfstatd.conf', install_dir: prefix / 'lib/sysusers.d')

# Unlike systemd, the system bus reads nothing under /usr/local.
bus_directory = prefix == '/usr/local' ? '/etc' : get_option('datadir')
install_data('io.perfstatd.Daemon1.conf', install_dir: bus_directory / 'dbus-1/system.d')
