# shellcheck shell=dash
# Sourced by the scripts that run in a guest. They only act and save replies; the tests judge those afterwards.
set -eu

# Work in memory: the Arm guest's clock jumps ahead while it waits for the shared directory.
results=$PWD
cp programs/* /dev/shm
cd /dev/shm
trap 'cp ./*.reply ./*.log "$results" || true' EXIT

get() {
    busybox wget -qO- "http://127.0.0.1:10073$1"
}

# save NAME PATH
save() {
    get "$2" >"$1.reply"
}

# record NAME COMMAND...: save the exit status, then the output.
record() {
    local name="$1" output status=0
    shift
    output=$("$@" 2>&1) || status=$?
    printf '%s\n' "$status" "$output" >"$name.reply"
}

retry() {
    local attempts=600
    until "$@"; do
        attempts=$((attempts - 1))
        [ "$attempts" -gt 0 ] || { echo "gave up waiting for: $*" && exit 1; }
        sleep 0.1
    done
}

# start_daemon [PREFIX...] <CONFIGURATION
start_daemon() {
    cat >perfstatd.conf
    : >daemon.log
    "$@" ./perfstatd --config perfstatd.conf 2>>daemon.log &
    daemon=$!
    retry grep -q Serving daemon.log
}

stop_daemon() {
    kill "$daemon"
    wait "$daemon"
}

intervals_ended() {
    get /metrics | sed -n 's/^perfstatd_intervals_total //p'
}

intervals_reached() {
    [ "$(intervals_ended)" -ge "$1" ]
}

# Afterwards all that happened before is in an interval that has ended.
settle() {
    retry intervals_reached $(($(intervals_ended) + 2))
}

# has_series PATTERN
has_series() {
    get '/metrics?by=cpu' | grep -q "$1"
}

# wait_for_state GROUP STATE
wait_for_state() {
    retry has_series "^perfstatd_group_state{group=\"$1\",state=\"$2\"} 1"
}

# Sets $workload to its pid.
start_workload() {
    mkfifo commands answers
    ./workload <commands >answers &
    exec 3>commands 4<answers
    # shellcheck disable=SC2034 # read by the scripts that source this one
    read -r workload <&4
}

# work COMMAND ARGUMENT
work() {
    echo "$@" >&3
    read -r _ <&4
}

# call_on CPU COUNT
call_on() {
    work pin "$1"
    work call "$2"
}

hold_counters() {
    ./hold-counters "$1" >holder.log &
    holder=$!
    retry grep -qs holding holder.log
}

release_counters() {
    kill "$holder"
    wait "$holder" || true
}

# set_online CPU 0|1
set_online() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}
