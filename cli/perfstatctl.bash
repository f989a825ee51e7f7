# shellcheck shell=bash
# Bash completion for perfstatctl. Verbs and options come from its help, and groups and events from the daemon.

# Offers each line of standard input that starts with the current word, after the part of it that is already settled.
# compgen -W would expand what the daemon sent.
_perfstatctl_offer() {
    local settled=${1-} candidate
    # Bash replaces only what follows the last of its word breaks.
    local kept=${current%"${current##*["${COMP_WORDBREAKS//[^:=]/} "]}"}
    while IFS= read -r candidate; do
        candidate=$settled$candidate
        if [[ $candidate == "$current"* ]]; then
            COMPREPLY+=("${candidate#"$kept"}")
        fi
    done
}

_perfstatctl_offer_words() {
    _perfstatctl_offer "$1" < <(printf '%s\n' "${@:2}")
}

# Offers the first column of a verb's CSV, as the next item of a list.
_perfstatctl_offer_names() {
    _perfstatctl_offer "${current%"${current##*[,=]}"}" < <(
        "$program" "${socket[@]}" --timeout 1s --csv "$1" 2>/dev/null |
            sed -n '2,$s|^\([[:alnum:]_.:/-]*\),.*|\1|p' | uniq
    )
}

_perfstatctl_offer_value() {
    local settled=${current%"${current##*=}"}
    case $1 in
    --socket | -i | --input | --symfs) compopt -o default 2>/dev/null ;;
    --by)
        case ${words[0]-} in
        top) _perfstatctl_offer_words "$settled" function file process thread unit pod cgroup ;;
        memory) _perfstatctl_offer_words "$settled" function line file object process thread unit pod cgroup ;;
        *) _perfstatctl_offer_words "$settled" cpu core socket node pmu unit global ;;
        esac
        ;;
    --sort) _perfstatctl_offer_words "$settled" self total ;;
    --format) _perfstatctl_offer_words "$settled" folded pprof autofdo llvm-profgen bolt ;;
    --group) _perfstatctl_offer_names status ;;
    -e | --event) _perfstatctl_offer_names events ;;
    -p | --pid) _perfstatctl_offer "$settled" < <(cd /proc && printf '%s\n' [0-9]*) ;;
    esac
}

_perfstatctl_offer_setting() {
    if [[ $current == @(Event?(s)|Tracepoint)?(+)=* ]]; then
        _perfstatctl_offer_names events
        return
    fi
    case $1 in
    group)
        _perfstatctl_offer_words '' Events= CPUs= Process= Thread= Cgroups= MaxCgroups= SplitSockets= Pinned= Publish= \
            Presets= Enabled= ConditionCPU=
        ;;
    sampler)
        _perfstatctl_offer_words '' Event= Frequency= Period= Callchain= Branches= Memory= MinLatency= Budget= \
            TopFunctions= CPUs= Process= Thread= Publish= Enabled= ConditionCPU=
        ;;
    probe)
        _perfstatctl_offer_words '' Tracepoint= Filter= Every= Histogram= CountBy= MaxValues= Callchain= Process= \
            Thread= Cgroup= Publish= Enabled= ConditionCPU=
        ;;
    metric) _perfstatctl_offer_words '' Expression= Group= Check= Reason= WholeCores= Publish= Enabled= ;;
    daemon) _perfstatctl_offer_words '' Interval= History= HistoryMemory= MetricsBy= MaxSeries= Presets= Reserve= ;;
    esac
    compopt -o nospace 2>/dev/null
}

_perfstatctl() {
    local program=${1/#\~\//$HOME/} line=${COMP_LINE:0:COMP_POINT} current='' pending='' word
    local -a typed words=() socket=()
    COMPREPLY=()

    # COMP_WORDS is split at ":" and "=", which event names and settings contain.
    read -ra typed <<<"$line"
    if [[ $line != *[[:space:]] ]]; then
        current=${typed[-1]}
        unset 'typed[-1]'
    fi

    for word in "${typed[@]:1}"; do
        if [[ $pending ]]; then
            [[ $pending != --socket ]] || socket=(--socket "$word")
            pending=''
            continue
        fi
        case $word in
        --)
            if [[ ${typed[-1]} == -- ]]; then
                _perfstatctl_offer < <(compgen -c -- "$current")
            fi
            compopt -o default 2>/dev/null
            return 0
            ;;
        --socket=*) socket=("$word") ;;
        -h | --*=* | --fresh | --reset | --save | --force | --csv | --json | --pretty | --help | --version | --diff) ;;
        -? | --*) pending=$word ;;
        -*) ;;
        *) words+=("$word") ;;
        esac
    done

    if [[ $pending || $current == --*=* ]]; then
        _perfstatctl_offer_value "${pending:-${current%%=*}}"
    elif [[ $current == -* ]]; then
        _perfstatctl_offer < <("$program" "${words[@]:0:1}" --help 2>/dev/null |
            sed -n 's/^  \(-.,\|   \) \(--[a-z-]*\).*/\2/p')
    else
        case ${#words[@]}:${words[0]-}:${words[1]-} in
        0:* | 1:help:) _perfstatctl_offer < <("$program" --help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p') ;;
        1:events:) _perfstatctl_offer_names events ;;
        1:add: | 1:remove:) _perfstatctl_offer_words '' group sampler probe metric ;;
        1:set:) _perfstatctl_offer_words '' group sampler probe metric daemon ;;
        2:set:group | 2:remove:group) _perfstatctl_offer_names status ;;
        2:add:*) ;;
        *:add:* | *:set:*) _perfstatctl_offer_setting "${words[1]}" ;;
        esac
    fi
    return 0
}

complete -F _perfstatctl perfstatctl
