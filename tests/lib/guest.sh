# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox disable=SC2034
#
# What the guest tests share. A test's "# vm:" line holds its options for scripts/vm.

set -eu -o pipefail

FS=/dev/oprofile
CYCLES_10KHZ=550800
CYCLES_250KHZ=22032

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# equal WHAT ACTUAL EXPECTED
equal() {
	[ "$2" = "$3" ] || fail "$1 is '$2', not '$3'"
	echo "$1: $2"
}

# within WHAT ACTUAL LOW HIGH; the bounds are awk expressions.
within() {
	awk "BEGIN { exit !($2 >= $3 && $2 <= $4) }" || fail "$1 is '$2', not from $3 to $4"
	echo "$1: $2, from $3 to $4"
}

# contains TEXT PATTERN
contains() { echo "$1" | grep -E -- "$2" || fail "no '$2' in: $1"; }

lacks() { ! echo "$1" | grep -E -- "$2" || fail "'$2' in: $1"; }

# refused PATTERN COMMAND...: the command fails, with such a message.
refused() {
	local pattern=$1 output
	shift
	if output=$("$@" 2>&1); then
		fail "'$*' succeeded: $output"
	fi
	contains "$output" "$pattern"
}

# put FILE VALUE: unlike the shell's echo, this reports why a write failed.
put() { printf '%s\n' "$2" | dd of="$FS/$1" bs=8192 status=none; }

sum() { awk '{ sum += $1 } END { print sum + 0 }'; }

# A statistic, over all CPUs.
stat_of() { cat $FS/stats/cpu*/"$1" | sum; }

# samples_in SYMBOL [SPECIFICATION...]
samples_in() {
	local symbol=$1
	shift
	opreport -l -n "$@" 2>/dev/null | awk -v symbol="$symbol" '$NF == symbol' | sum
}

# reported [SPECIFICATION...]: all the samples that opreport shows.
reported() { opreport -l -n "$@" 2>/dev/null | sum; }

# check_split EVENT: the three functions of "program" have their shares within 1.5 points.
check_split() {
	local total
	total=$(reported program "event:$1")
	for pair in sixty_percent:60 thirty_percent:30 ten_percent:10; do
		within "${pair%:*}" "$(samples_in "${pair%:*}" program "event:$1") * 100 / $total" \
			"${pair#*:} - 1.5" "${pair#*:} + 1.5"
	done
}

# Begins a profile, and notes the model's counts. Needs --monitor.
start_counted() {
	model stored >/tmp/stored
	model dropped >/tmp/dropped
	opcontrol --reset
	opcontrol --no-vmlinux --start
}

# since PROPERTY: for each CPU, how far the model has counted since start_counted.
since() { model "$1" | awk '{ getline before < file; print $1 - before }' file="/tmp/$1" | xargs; }

# After a stop, each CPU's books agree exactly with the model's, and the report with the books.
check_books() {
	local stored=''
	for cpu in "$FS"/stats/cpu*; do
		stored="$stored $(($(cat "$cpu/sample_received") - $(cat "$cpu/sample_lost_overflow")))"
	done
	equal "samples drained" "${stored# }" "$(since stored)"
	equal "samples dropped" "$(cat $FS/stats/cpu*/sample_lost_overflow | xargs)" "$(since dropped)"
	equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
	equal "illegal requests" "$(model errors | sum)" 0
	equal "samplers enabled" "$(model enabled | sort -u)" false
}

check_nothing_lost() {
	equal "samples recorded or idle" "$(($(stat_of sample_recorded) + $(stat_of sample_idle)))" \
		"$(stat_of sample_received)"
	equal gaps "$(stat_of sampling_gaps)" 0
}
