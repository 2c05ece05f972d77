# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# --fail-on-growth fails a command that has become slower, and passes one that has become faster.
# vm: --icount --cpus 1

. /share/guest.sh

# verdict TURNS_A TURNS_B: the status of a comparison with 10 turns of each.
verdict() {
	for turns in '10 10' "$1 $2"; do
		operf --rate=10000 sh -c "workloads/lives-a alone ${turns% *}; workloads/lives-b alone ${turns#* }"
	done
	tolerating opreport --fail-on-growth=5 '{' session:previous '}' '{' '}' >&2 && echo 0 || echo $?
}

equal "the same work" "$(verdict 10 10)" 0
equal "twice the work" "$(verdict 20 20)" 2
equal "one function faster" "$(verdict 3 10)" 0
equal "one function slower" "$(verdict 10 16)" 2
