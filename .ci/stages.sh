# shellcheck shell=bash
# Runs stages, which are shell functions. Sourced by .ci/run.
# Never call these functions in a condition: bash would then ignore failures inside a stage.

# Announces a command, and runs it.
step() {
  echo "--> $*" >&2
  "$@"
}

# Runs the stages at once, each to its end. Each log is printed whole, and those of failed stages last.
side_by_side() {
  local logs stage failed=()
  logs=$(mktemp -d)
  echo "==> [${SECONDS}s] starting: $*" >&2
  for stage in "$@"; do
    # Bash makes background jobs ignore Ctrl-C.
    (trap - INT && run_logged "$stage" "$logs") </dev/null &
  done
  wait
  for stage in "$@"; do
    [ -e "$logs/$stage.passed" ] && continue
    failed+=("$stage")
    echo "==> log of $stage" >&2
    cat "$logs/$stage.log"
  done
  rm -r "$logs"
  [ ${#failed[@]} -eq 0 ] || {
    echo "==> [${SECONDS}s] FAILED: ${failed[*]}" >&2
    return 1
  }
}

run_logged() {
  local stage=$1 logs=$2 began=$SECONDS status
  set +e
  (
    set -e
    "$stage"
  ) >"$logs/$stage.log" 2>&1
  status=$?
  # Held until this subshell exits, so that logs do not interleave.
  exec 8>"$logs/printing" && flock 8
  if [ $status -eq 0 ]; then
    cat "$logs/$stage.log"
    echo "==> [${SECONDS}s] $stage passed in $((SECONDS - began))s" >&2
    touch "$logs/$stage.passed"
  else
    echo "==> [${SECONDS}s] $stage failed with status $status; its log follows when the others end" >&2
  fi
}

# Runs the stages one after another, with their output as it comes, and stops at the first failure.
in_turn() {
  local stage began
  for stage in "$@"; do
    began=$SECONDS
    echo "==> [${SECONDS}s] starting: $stage" >&2
    "$stage"
    echo "==> [${SECONDS}s] $stage passed in $((SECONDS - began))s" >&2
  done
}
