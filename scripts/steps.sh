# shellcheck shell=bash
# Sourced by ./dev, for commands that are made of timed steps. A failed step does not stop those after it, so
# that one run shows all that is wrong. A step is a program, since bash would ignore `set -e` in a function.

step_lines=() failed_steps=()

step_line() { printf '%-16s %3d:%02d  %s' "$1" $(($2 / 60)) $(($2 % 60)) "$3"; }

# end_step NAME SECONDS STATUS [REMARK]
end_step() {
    local outcome=passed
    if [[ $3 != 0 ]]; then
        outcome=FAILED
        failed_steps+=("$1")
    fi
    step_lines+=("$(step_line "$1" "$2" "$outcome${4:-}")")
    printf '=== %s\n' "${step_lines[-1]}"
}

# step NAME COMMAND...
step() {
    local start=$SECONDS status=0
    printf '\n=== %s\n' "$1"
    "${@:2}" || status=$?
    end_step "$1" $((SECONDS - start)) "$status"
}

# start_background_step NAME COMMAND... starts a step whose output waits for finish_background_step.
start_background_step() {
    background_name=$1 background_start=$SECONDS background_files=$(mktemp --directory)
    # Job control gives the step a process group, so that all of it can be ended if this script is.
    set -m
    {
        trap 'echo "$SECONDS" >"$background_files/end"' EXIT
        "${@:2}"
    } </dev/null &>"$background_files/output" &
    background_pid=$!
    set +m
    trap 'kill -- "-$background_pid" 2>/dev/null; rm -rf "$background_files"' EXIT
}

finish_background_step() {
    local status=0
    printf '\n=== %s\n' "$background_name"
    wait "$background_pid" || status=$?
    trap - EXIT
    cat "$background_files/output"
    end_step "$background_name" $(($(<"$background_files/end") - background_start)) "$status" ", beside the others"
    rm -r "$background_files"
}

# Prints the time of every step, and fails if any step did.
summarize_steps() {
    local outcome=passed
    ((${#failed_steps[@]} == 0)) || outcome="FAILED: ${failed_steps[*]}"
    printf '%s\n' '' "${step_lines[@]}" "$(step_line total "$SECONDS" "$outcome")"
    [[ $outcome == passed ]]
}
