# shellcheck shell=bash
# What arm-guest, x86-guest and systemd-box share. Status 125 always means that the environment itself failed.

PATH=$PATH:/usr/sbin:/sbin
lab=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck disable=SC2034 # read by the scripts that source this one
cache_root=${XDG_CACHE_HOME:-$HOME/.cache}/perfstatd-lab

fail() {
    echo "${0##*/}: $*" >&2
    exit 125
}

quote() {
    local word
    for word; do printf "'%s' " "${word//\'/\'\\\'\'}"; done
}

# stage_command IO COMMAND...: fill the directory that appears inside as /run/lab.
stage_command() {
    local io=$1
    shift
    echo "$PWD" >"$io/cwd"
    echo "echo \$\$ >/run/lab/pid; cd $(quote "$PWD") && exec $(quote "$@")" >"$io/command"
    cp "$lab/run-command" "$io"
    : >"$io/output"
}

# exit_as_command IO CONSOLE
exit_as_command() {
    [ ! -s "$1/status" ] || exit "$(cat "$1/status")"
    tail -n 40 "$2" >&2 || true
    fail "failed or timed out; the end of its console is above"
}

# prepare_once CACHE: call the script's prepare() in an empty CACHE, unless this version of the lab has done so.
prepare_once() {
    local version
    version=$(cat "$0" "$lab/common.sh" "$lab/init" | cksum)
    mkdir -p "${1%/*}"
    (
        flock 9
        ! grep -qsx "$version" "$1/ready" || exit 0
        trap '[ $? = 0 ] || fail "cannot prepare the guest"' EXIT
        rm -rf "$1"
        mkdir "$1"
        cd "$1" || exit
        prepare >&2
        rm -rf apt kernel ramdisk ./*.deb
        echo "$version" >ready
    ) 9>"$1.lock"
}

# private_apt ARCHITECTURE TOOL ARG...: the system's sources with an empty state, so nothing is installed here.
private_apt() {
    mkdir -p apt/{lists,archives}/partial
    touch apt/status
    "$2" -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)" \
        -o "Dir::State::lists=$PWD/apt/lists" -o "Dir::State::status=$PWD/apt/status" -o "Dir::Cache=$PWD/apt" \
        -o Debug::NoLocking=1 "${@:3}"
}

# unpack_kernel ARCHITECTURE PACKAGE: leave vmlinuz here, and the modules and busybox under kernel/.
unpack_kernel() {
    local image package
    private_apt "$1" apt-get -qq update
    image=$(private_apt "$1" apt-cache depends "$2" | awk '/Depends: linux-image/ { print $2 }')
    private_apt "$1" apt-get -qq download "${image:-$2}" busybox-static
    for package in ./*.deb; do dpkg-deb -x "$package" kernel; done
    [ -d kernel/lib/modules ] || { mkdir -p kernel/lib && mv kernel/usr/lib/modules kernel/lib; }
    mv kernel/boot/vmlinuz-* vmlinuz
}

# pack_initrd VIRTIO_TRANSPORT_MODULE
pack_initrd() {
    local release module
    release=$(basename kernel/lib/modules/*)
    mkdir -p ramdisk/{bin,lower,scratch,new}
    depmod -b kernel "$release"
    modprobe -C /dev/null -d kernel -S "$release" --show-depends -a "$1" 9pnet_virtio 9p overlay |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do
            cp "$module" ramdisk
            basename "$module"
        done >ramdisk/modules
    find kernel -path '*/bin/busybox' -type f -exec cp {} ramdisk/bin \;
    install "$lab/init" ramdisk
    (cd ramdisk && find . | cpio --quiet -o -H newc -R 0:0) >initrd
}

# run_guest ROOT 9P_DEVICE COMMAND...: boot the script's qemu array and exit with the command's status.
run_guest() {
    local root=$1 device=$2 share extra
    io=$(mktemp -d)
    trap '[ -z "${qemu_pid-}" ] || kill "$qemu_pid" 2>/dev/null; rm -rf "$io"' EXIT
    stage_command "$io" "${@:3}"
    for share in "root,readonly=on,path=${root//,/,,}" "io,path=${io//,/,,}" "cwd,path=${PWD//,/,,}"; do
        qemu+=(-fsdev "local,security_model=none,multidevs=remap,id=$share"
            -device "$device,fsdev=${share%%,*},mount_tag=${share%%,*}")
    done
    read -ra extra <<<"${LAB_QEMU-}"
    timeout --foreground -k 5 "${LAB_TIMEOUT:-300}" "${qemu[@]}" "${extra[@]}" \
        -nodefaults -nic none -display none -no-reboot -serial "file:$io/console" </dev/null &
    qemu_pid=$!
    tail -c +1 -f -s 0.05 --pid="$qemu_pid" "$io/output"
    qemu_pid=
    exit_as_command "$io" "$io/console"
}
