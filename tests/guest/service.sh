# shellcheck shell=dash disable=SC2154 # scenario.sh sets $results and $workload
# One boot of the installed service, after scenario.sh. test_service.py judges what each step saves.

trap 'journalctl --no-pager -u "perfstatd*" >journal.log; cp ./*.reply ./*.log "$results" || true' EXIT

calls=syscalls:sys_enter_sched_rr_get_interval
bus_name=io.perfstatd.Daemon1
bus_object=/io/perfstatd/Daemon1

get() {
    curl -fsS --max-time 60 "http://127.0.0.1:10073$1"
}

# property UNIT NAME
property() {
    systemctl show --value --property="$2" "$1"
}

save_unit() {
    systemctl show perfstatd.service >"$1.reply"
}

save_process() {
    cat "/proc/$(property "$2" MainPID)/status" >"$1.reply"
}

# as USER COMMAND...
as() {
    local user="$1"
    shift
    setpriv --reuid="$user" --regid="$user" --init-groups "$@"
}

bus_call() {
    as "$1" dbus-send --system --print-reply=literal --dest=$bus_name $bus_object "$bus_name.$2"
}

# configure NAME LINE...
configure() {
    local name="$1"
    shift
    printf '%s\n' "$@" >"/etc/perfstatd/perfstatd.conf.d/$name.conf"
}

install_service() {
    # Directories that exist keep their modes, and some are links.
    tar -xf "$results/installed.tar" -C / --no-overwrite-dir --keep-directory-symlink --no-same-owner
    systemd-sysusers perfstatd.conf
    systemd-sysusers --inline 'u operator1 -' 'm operator1 perfstatd-admin' 'u reader1 -' 'm reader1 perfstatd-read' \
        'u stranger1 -'
    systemctl reload dbus.service
    mkdir -p /etc/perfstatd/perfstatd.conf.d
    configure base '[Daemon]' Interval=200ms '[Group host]' "Events=$calls cs" \
        '[Group task]' "Events=$calls" "Process=$workload"
    systemctl enable --now perfstatd.service
}

step_start() {
    cat /proc/sys/kernel/perf_event_paranoid >paranoid.reply
    save_unit started
    save_process daemon perfstatd.service
    save_process opener perfstatd-opener.service
    cat /etc/passwd >users.reply
    work call 1000
    settle
    save counted /v1/summary
    save events '/v1/events?match=sched_wakeup'
    record opener-socket stat -c '%U %a' /run/perfstatd-opener.socket
    record http-socket systemctl is-active perfstatd-http.socket
}

step_profile() {
    install -d -o stranger1 -m 700 /home/stranger1
    install -o stranger1 split /home/stranger1
    perfstatctl add sampler close-up Event=cpu-clock Frequency=999 Budget=100% --for 1h
    # Emulated, the decoder needs many seconds for the kernel's symbols, and the burner would be gone by then.
    perfstatctl samples --seconds 2 --timeout 120
    systemd-run --wait --unit=burner --uid=stranger1 -p PrivateTmp=yes /home/stranger1/split 1500
    rm /home/stranger1/split
    as reader1 perfstatctl top --sampler close-up --unit burner --json >profile.reply
    perfstatctl top --sampler close-up --limit 0 --json >profile-all.reply
    perfstatctl remove sampler close-up
    save profile-status /v1/status
    save units '/v1/summary?fresh'
    record bus-top busctl call $bus_name $bus_object $bus_name Report sas top 1 sampler=close-up
}

step_probes() {
    perfstatctl add probe calls Tracepoint=$calls "Process=$workload" 'Filter=comm == "workload"' Every=2 Callchain=yes
    perfstatctl add probe signals Tracepoint=signal:signal_generate "Process=$workload" 'Filter=sig > 40' CountBy=sig
    perfstatctl add group own-units Events=$calls 'Cgroups=*.service'
    systemd-run --wait --unit=caller sh -c "echo call 7 | $PWD/workload"
    work call 111
    work signal 40
    work signal 41
    save probes '/v1/summary?fresh'
    perfstatctl samples --sampler calls --json >probe-samples.reply
    perfstatctl remove probe calls
    perfstatctl remove probe signals
    perfstatctl remove group own-units
    save no-probes /v1/status
}

step_analyze() {
    local unit
    for unit in perfstatd perfstatd-opener; do
        record "security-$unit" systemd-analyze security --no-pager "$unit.service"
    done
    record verify systemd-analyze verify perfstatd.service perfstatd-opener.service perfstatd.socket \
        perfstatd-opener.socket perfstatd-http.socket
}

step_reload() {
    save_unit before-reload-unit
    save before-reload /metrics
    configure added '[Group added]' Events=sched:sched_wakeup
    record good-reload systemctl reload perfstatd.service
    save good-reload-status /v1/status

    configure faulty '[Group faulty]' Events=cycels
    record bad-reload systemctl reload perfstatd.service
    save bad-reload-status /v1/status
    save_unit bad-reload-unit
    rm /etc/perfstatd/perfstatd.conf.d/faulty.conf

    configure signalled '[Group signalled]' Events=minor-faults
    systemctl kill --kill-who=main --signal=HUP perfstatd.service
    wait_for_state signalled counting
    save after-reload /metrics
    save_unit after-reload-unit
}

step_access() {
    local user
    for user in root operator1 reader1 stranger1; do
        record "varlink-read-$user" as $user perfstatctl status
        record "varlink-change-$user" as $user perfstatctl reload
        record "bus-read-$user" bus_call $user Status
        record "bus-change-$user" bus_call $user Reload
        record "token-$user" as $user cat /var/lib/perfstatd/token
    done
    record bus-property as stranger1 busctl get-property $bus_name $bus_object $bus_name IntervalUSec
    record bus-owner busctl status $bus_name
    record bus-add as operator1 busctl call $bus_name $bus_object $bus_name \
        Add ssassbbb group from-bus 1 Events=alignment-faults '' false false false
    save bus-added /v1/status
}

scrape_status() {
    curl -s -o /dev/null -w '%{http_code}' "$@" http://127.0.0.1:10073/metrics
}

step_keys() {
    local token=a-token-for-the-whole-fleet
    (umask 077 && mkdir /root/perfstatd-keys && echo $token >/root/perfstatd-keys/tokens)
    configure keys '[Daemon]' TokenFile=/root/perfstatd-keys/tokens RequireToken=yes
    record keys-reload systemctl reload perfstatd.service
    record without-token scrape_status
    record fleet-token scrape_status -H "Authorization: Bearer $token"
    record own-token scrape_status -H "Authorization: Bearer $(cat /var/lib/perfstatd/token)"
    rm /etc/perfstatd/perfstatd.conf.d/keys.conf
    systemctl reload perfstatd.service
}

opener_is_gone() {
    [ "$(property perfstatd-opener.service MainPID)" = 0 ]
}

step_opener_death() {
    local old
    save_unit before-death-unit
    save before-death /metrics
    old=$(property perfstatd-opener.service MainPID)
    systemctl kill --signal=KILL perfstatd-opener.service
    retry test ! -e "/proc/$old"
    work call 200
    settle
    save after-death /metrics
    record add-after-death perfstatctl add group after-death Events=sched:sched_switch
    save after-death-status /v1/status
    save_unit after-death-unit
}

watchdog_was_fed() {
    ! grep -qx "WatchdogTimestampMonotonic=$(property perfstatd.service WatchdogTimestampMonotonic)" started.reply
}

step_feeding() {
    retry watchdog_was_fed
    save_unit fed-unit
}

step_restart() {
    perfstatctl add group until-reboot Events=emulation-faults
    perfstatctl add group for-good Events=sched:sched_process_fork --save
    perfstatctl add group for-a-while Events=sched:sched_process_exit Publish=yes --for 1h
    cat /var/lib/perfstatd/token >token-before.reply
    systemctl restart perfstatd.service
    save restarted /v1/status

    systemctl stop perfstatd.service perfstatd-opener.service perfstatd.socket perfstatd-opener.socket
    save_unit stopped-unit
    systemctl start perfstatd.service
    save stopped-and-started /v1/status

    systemctl stop perfstatd.service perfstatd-opener.service perfstatd.socket
    rm -r /run/perfstatd
    systemctl start perfstatd.service
    save run-emptied /v1/status
    cat /var/lib/perfstatd/token >token-after.reply
}

step_activation() {
    systemctl stop perfstatd.service
    retry opener_is_gone
    save_unit before-control-unit
    record activated-by-control perfstatctl status

    systemctl stop perfstatd.service
    systemctl start perfstatd-http.socket
    save_unit before-http-unit
    save activated-by-http /v1/status

    systemctl stop perfstatd.service perfstatd-http.socket
    mkdir /etc/systemd/system/perfstatd-http.socket.d
    printf '%s\n' '[Socket]' ListenStream= ListenStream=127.0.0.1:80 \
        >/etc/systemd/system/perfstatd-http.socket.d/port.conf
    systemctl daemon-reload
    systemctl start perfstatd-http.socket
    record low-port curl -fsS --max-time 60 http://127.0.0.1:80/healthz
    record default-port get /healthz

    configure listen '[Daemon]' Listen=127.0.0.1:10073
    systemctl restart perfstatd.service
    record low-port-beside curl -fsS --max-time 60 http://127.0.0.1:80/healthz
    record explicit-port get /healthz
}

has_restarted() {
    [ "$(property perfstatd.service NRestarts)" != 0 ] && systemctl --quiet is-active perfstatd.service
}

step_watchdog() {
    save_unit before-watchdog-unit
    systemctl kill --kill-who=main --signal=STOP perfstatd.service
    retry has_restarted
    save_unit after-watchdog-unit
    save after-watchdog /v1/status
}

step_journal() {
    journalctl --sync
    journalctl --output=json --unit=perfstatd.service --unit=perfstatd-opener.service >journal.reply
}

# A step that fails leaves its later replies missing, and the other steps still run.
run_steps() {
    local step
    set +e
    for step; do
        (
            set -e
            "step_$step"
        )
        echo "step $step ended with status $?"
    done
}

start_workload
install_service
run_steps start profile probes analyze reload access keys opener_death feeding restart activation watchdog journal
