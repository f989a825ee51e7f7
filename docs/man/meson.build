install_man('perfstatctl.1', 'perfstatd.conf.5', 'perfstatd.8')
