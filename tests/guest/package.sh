# shellcheck shell=dash disable=SC2154 # scenario.sh sets $results and $workload
# Installations under systemd, after scenario.sh. test_package.py judges what each step saves.

trap 'journalctl --no-pager -u "perfstatd*" >journal.log; cp ./*.reply ./*.log "$results" || true' EXIT

conffile=/etc/perfstatd/perfstatd.conf

get() {
    curl -fsS --max-time 60 "http://127.0.0.1:10073$1"
}

# try_out NAME: count a known number of calls, and fetch the page.
try_out() {
    perfstatctl add group "$1" Events=syscalls:sys_enter_sched_rr_get_interval "Process=$workload"
    work call 1000
    save "$1" '/v1/summary?fresh'
    perfstatctl remove group "$1"
    record "$1-page" get /
    record "$1-libraries" get /libraries.js
    record "$1-bus" busctl get-property io.perfstatd.Daemon1 /io/perfstatd/Daemon1 io.perfstatd.Daemon1 IntervalUSec
}

# save_state NAME
save_state() {
    systemctl show perfstatd.service >"$1-daemon.reply"
    systemctl show perfstatd-opener.service >"$1-opener.reply"
    systemctl show perfstatd-http.socket >"$1-http.reply"
    systemctl list-units --plain --no-legend --state=active,failed 'perfstatd*' >"$1-units.reply"
    find /etc /run /var/lib/perfstatd /usr/bin /usr/libexec /usr/lib/systemd -name '*perfstat*' -prune \
        >"$1-files.reply" 2>/dev/null || true
    record "$1-token" cat /var/lib/perfstatd/token
    record "$1-conffile" cat $conffile
}

# as_in_a_pod CAPABILITIES ARGUMENT...: the DaemonSet's process, with no unit of the package running.
as_in_a_pod() {
    local capabilities="$1"
    shift
    systemctl stop 'perfstatd*'
    systemd-run --unit=pod -p "CapabilityBoundingSet=$capabilities" -p NoNewPrivileges=yes -p ProtectSystem=strict \
        -p ReadOnlyPaths=/sys -p TemporaryFileSystem=/run/perfstatd:mode=777 \
        -p TemporaryFileSystem=/var/lib/perfstatd:mode=777 /usr/bin/perfstatd "$@"
    retry get /healthz
    save pod /v1/status
    record pod-control nsenter --mount --target "$(systemctl show --value -p MainPID pod)" perfstatctl set daemon \
        Interval=2s --save
    systemctl stop pod
    systemctl start perfstatd.service
}

# life_of_the_package CAPABILITIES ARGUMENT...
life_of_the_package() {
    # The box's root is a throw-away copy of this machine's, where a container image's policy may keep services down.
    rm -f /usr/sbin/policy-rc.d
    start_workload

    dpkg --install "$results/first.deb"
    save_state installed
    try_out installed
    as_in_a_pod "$@"

    printf '%s\n' '[Group edited]' Events=minor-faults >>$conffile
    perfstatctl add group saved Events=major-faults --save
    save_state edited
    dpkg --install "$results/second.deb"
    save_state upgraded
    try_out upgraded

    dpkg --remove perfstatd
    save_state removed
    dpkg --install "$results/second.deb"
    try_out reinstalled
    dpkg --purge perfstatd
    save_state purged
}

# The steps of docs/install.md after `meson install`, whose output is in installed.tar.
life_of_a_clone() {
    start_workload
    tar -xf "$results/installed.tar" -C / --no-overwrite-dir --keep-directory-symlink --no-same-owner
    systemd-sysusers
    systemctl daemon-reload
    systemctl reload dbus
    systemctl enable --now perfstatd
    try_out installed
    record manual ls /usr/local/share/man/man1/perfstatctl.1 /usr/local/share/man/man5/perfstatd.conf.5 \
        /usr/local/share/man/man8/perfstatd.8
}
