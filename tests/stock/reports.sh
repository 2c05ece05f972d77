# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/stock.sh
#
# Both sets of report tools say the same of the sessions of both daemons, across their options.
# vm: --icount --cpus 2

. /share/stock.sh

SAMPLES=/var/lib/oprofile/samples
compared=0 different=0

# Takes out the differences that the manual lists for headings, and the tools' own paths.
normal() {
	sed -E "s/ EC12 or later/ EC12/; s/, every [0-9]+ ns \([0-9]+ Hz\)//
		s,($STOCK|/usr)/bin/op,op,g"
}

# agree WHAT: /tmp/stock.out and /tmp/ours.out are equal, and not empty.
agree() {
	compared=$((compared + 1))
	[ -s /tmp/stock.out ] && cmp -s /tmp/stock.out /tmp/ours.out && return
	different=$((different + 1))
	echo "DIFFERENT: $*"
	diff -u /tmp/stock.out /tmp/ours.out | head -n 30 || true
}

# same PROGRAM ARGUMENT...: both succeed, with the same output.
same() {
	local program=$1
	shift
	for side in stock ours; do
		"$(from $side "$program")" "$@" 2>/tmp/errors | normal >/tmp/$side.out ||
			fail "$side $program $*: $(cat /tmp/errors)"
	done
	agree "$program $*"
}

# same_files PROGRAM ARGUMENT...: both write the same to /tmp/made.
same_files() {
	local program=$1
	shift
	for side in stock ours; do
		rm -rf /tmp/made
		"$(from $side "$program")" "$@" >/tmp/errors 2>&1 || fail "$side $program $*: $(cat /tmp/errors)"
		find /tmp/made -type f | sort | while read -r file; do
			echo "$file"
			case $program in
			opannotate) normal <"$file" ;;
			*) od -Ax -tx1 "$file" ;;
			esac
		done >/tmp/$side.out
	done
	agree "$program $*"
}

both_refuse() {
	local program=$1
	shift
	for side in stock ours; do
		! "$(from $side "$program")" "$@" >/dev/null 2>&1 || fail "$side $program accepts $*"
	done
	compared=$((compared + 1))
}

# record NAME SETTING...: two runs of different lengths, each on a CPU of its own.
record() {
	local name=$1
	shift
	control --no-vmlinux --image=/root/workloads/calls,/root/workloads/libcalls.so "$@" --start
	taskset 1 workloads/calls 7
	taskset 2 workloads/calls "${#name}"
	control --shutdown
	control --save="$name"
}

compare_opreport() {
	local options
	while read -r options; do
		# shellcheck disable=SC2086 # Several words.
		same opreport $options
	done <<-END
		session:flat
		session:flat -f -n
		session:flat -l
		session:flat -l -a -w -g
		session:flat -d
		session:flat -d -g -f
		session:flat -l -r -s symbol
		session:flat -l --sort=image,vma --demangle=none
		session:flat -l -t 15
		session:flat -l -i leaf,two_parts
		session:flat -l -e leaf
		session:flat -l image:*lib*
		session:flat -l image-exclude:*lib*
		session:flat -l /root/workloads/calls
		session:flat,separated -m all -l
		session:flat -X -l
		session:flat -X -d -g
		session:separated -m tgid
		session:separated -m cpu -l
		session:separated -m cpu,tid -x
		session:separated -m all -%
		session:separated -m all -l lib-image:*libcalls.so
		session:separated -m lib,tgid -l
		session:separated -l cpu:1
		session:separated -m tgid -X -l
		session:graph -c
		session:graph -c -% -w -g
		session:graph -c -t 20 -i recurse
		session:graph -c -X
		{ session:flat } { session:separated } -m all -l
	END
	for options in '-w' '-c -d' '-X -a' '-s size' 'session:none' 'session:separated' 'event:CYCLES'; do
		# shellcheck disable=SC2086 # Several words.
		case $options in
		session:*) both_refuse opreport $options ;;
		*) both_refuse opreport session:flat $options ;;
		esac
	done
}

compare_the_others() {
	local calls=/root/workloads/calls
	same opannotate session:flat -s
	same opannotate session:flat -s -t 15 --include-file='*calls.c'
	same opannotate session:flat -a $calls
	same opannotate session:flat -a -s -i leaf $calls
	same_files opannotate session:flat -s -o /tmp/made
	both_refuse opannotate session:flat
	same_files opgprof session:flat -o /tmp/made $calls
	same_files opgprof session:graph -o /tmp/made $calls

	local file
	file=$(cd $SAMPLES/flat && find "{root}$calls" -type f)
	mkdir -p "$SAMPLES/imported/${file%/*}"
	for side in stock ours; do
		rm -f "$SAMPLES/imported/$file"
		"$(from $side opimport)" -f -a /var/lib/oprofile/abi -o "$SAMPLES/imported/$file" \
			"$SAMPLES/flat/$file"
		"$STOCK/bin/opreport" -n -d session:imported >/tmp/$side.out
	done
	agree opimport

	# Either reads the other's archive, once the originals have gone.
	for side in stock ours; do
		rm -rf /tmp/archive-$side
		"$(from $side oparchive)" -o /tmp/archive-$side session:flat
	done
	opreport -l session:flat | normal >/tmp/expected
	mv /root/workloads $SAMPLES /tmp
	for side in stock ours; do
		same opreport -l archive:/tmp/archive-$side session:flat
		cmp /tmp/expected /tmp/ours.out
	done
	mv /tmp/workloads /root
	rm -r /tmp/samples
}

set -f
for daemon in stock ours; do
	mix $daemon $daemon
	reload cpu_type=s390/zEC12
	put timer/interval_ns 100000
	record flat --event=HWSAMPLING:$CYCLES_10KHZ
	record separated --separate=lib,thread,cpu
	# We name the exported functions of stripped libraries, which the manual lists.
	rm -rf "$SAMPLES/separated/{root}/root/workloads/calls/{dep}/{root}/lib"
	reload
	rm -r /root/.oprofile
	put hwsampling/hwsampler 0
	put timer/interval_ns 100000
	record graph --callgraph=16
	compare_opreport
	compare_the_others
done
echo "$compared command lines compared"
equal "those that differ" $different 0
