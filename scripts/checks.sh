# shellcheck shell=bash
# What the test scripts share. They run in a scratch directory, where each check leaves its output in the file `log`.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Checks that the last command printed a line that matches the pattern.
printed() {
  grep -Eq -- "$1" log || fail "no line matches $1 in:"$'\n'"$(<log)"
}

# Runs a command that must succeed and print a line that matches the pattern.
expect() {
  local pattern=$1
  shift
  "$@" >log 2>&1 || fail "$* failed:"$'\n'"$(<log)"
  printed "$pattern"
}
