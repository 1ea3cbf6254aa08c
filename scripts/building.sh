# shellcheck shell=bash
# Builds for testing, and jobs that use the CPU which waiting tests leave. Sourced by other scripts.

# Ninja compiles a layer without waiting for those below it. A folder that exists keeps its generator.
if command -v ninja > /dev/null; then
    export CMAKE_GENERATOR=Ninja
fi

# build PRESET
# A folder that is set up already is not configured again, since another job may be reading it.
build() {
    local folder=build-$1 option options=(RUNCHART_WERROR:BOOL="${CI:-OFF}")

    if [[ $1 == default ]]; then
        folder=build
        options+=(RUNCHART_TESTS:BOOL=ON)
        # Nobody debugs in CI, and line tables alone compile faster.
        [[ -z ${CI:-} ]] || options+=("CMAKE_C_FLAGS_RELWITHDEBINFO:STRING=-O2 -g1 -DNDEBUG")
    fi
    for option in "${options[@]}"; do
        if [[ ! -f $folder/compile_commands.json ]] || ! grep -qxF "$option" "$folder/CMakeCache.txt"; then
            cmake --preset "$1" --log-level=WARNING "${options[@]/#/-D}" > /dev/null
            break
        fi
    done
    cmake --build --preset "$1" --parallel "$(cores)" |
        grep -vE '^\[|^ninja: no work' || [[ ${PIPESTATUS[0]} == 0 ]]
}

declare -A job_pids=()
job_logs=$(mktemp -d)

stop_jobs() {
    local pid
    for pid in "${job_pids[@]}"; do
        kill -- "-$pid" 2> /dev/null || true
    done
    rm -r "$job_logs"
}
trap stop_jobs EXIT

# start_job NAME NICENESS COMMAND...
start_job() {
    set -m # gives the job a process group, by which it can be stopped
    (
        set +m
        renice -n "$2" -p "$BASHPID" > /dev/null
        "${@:3}"
    ) > "$job_logs/$1" 2>&1 < /dev/null &
    job_pids[$1]=$!
    set +m
}

# Waits for a job, prints what it printed, and fails if it did.
finish_job() {
    local status=0
    wait "${job_pids[$1]}" || status=$?
    unset "job_pids[$1]"
    cat "$job_logs/$1"
    return "$status"
}
