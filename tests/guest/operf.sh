# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# operf profiles a command and its descendants, or a process, and nothing else; and leaves no trace.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

status_of() { "$@" >&2 && echo 0 || echo $?; }
is_sampling() { [ "$(cat $FS/enable)" = 1 ]; }
# start_operf ARGUMENT...: in the background, with the signals of the foreground.
start_operf() {
	rm -f /tmp/pid /tmp/status
	(
		status=0
		sh -c 'echo $$ >/tmp/pid; exec operf "$@"' - "$@" || status=$?
		echo $status >/tmp/status
	) &
	until is_sampling; do sleep 0.01; done
}
await_operf() { until [ -s /tmp/status ]; do sleep 0.05; done; }

equal "modules at first" "$(cat /proc/modules)" ''
operf workloads/ordinary 5 2>/tmp/summary
contains "$(cat /tmp/summary)" '^operf: 1[0-9][0-9] samples of HWSAMPLING, 0 lost$'
contains "$(cat /tmp/summary)" \
	" %  checksum  \\(ordinary, ordinary.c:$(grep -n 'hot line' workloads/ordinary.c | cut -d: -f1)\\)"
named checksum 80
oparchive -o /tmp/archive
equal "an archive's samples" "$(cd / && reported archive:/tmp/archive)" "$(reported)"

opcontrol --no-vmlinux --mode=timer --rate=123 --callgraph=3 --buffer-size=5000
put 0/kernel 0
before=$(all_knobs && cat /root/.oprofile/*)
check_untouched() {
	equal "changes of settings" "$( (all_knobs && cat /root/.oprofile/*) | grep -vxF "$before")" ''
	equal "daemons left" "$(pidof oprofiled)" ''
}

echo '== A bystander gets no samples, and grandchildren of 3 ms keep theirs'
./program 100000 &
bystander=$!
model stored >/tmp/stored && model dropped >/tmp/dropped
operf sh -c 'workloads/lives-a crowd 40 workloads/lives-b; (workloads/lives-b alone 10 &) | cat'
within work_a "$(samples_in work_a)" 228 252
within work_b "$(samples_in work_b)" 342 378
lacks "$(opreport -l 2>&1)" '_percent$| (program|operf|oprofiled) |decoy$'
# It has had half of the CPU, or the whole while the command waited.
within "the bystander's samples, filtered" "$(sheet filtered all)" 300 "$(sheet recorded all) * 2"
check_sheet
named checksum 80 session:previous
check_untouched
kill $bystander

echo '== An id that passes from a member to a stranger and back'
mkfifo /tmp/go /tmp/done
(read -r _ </tmp/go && workloads/odd id 5000 workloads/lives-b alone 5 && echo >/tmp/done) &
member='workloads/odd id 5000 workloads/lives-a alone 5'
operf sh -c "$member; echo >/tmp/go; cat /tmp/done; $member"
named work_a 120
equal "the stranger's samples" "$(samples_in work_b)" 0

echo '== Statuses, streams and options'
equal status "$(status_of operf sh -c 'exit 7')" 7
# shellcheck disable=SC2016 # For the command's shell.
equal "that of a signal" "$(status_of operf sh -c 'kill -SEGV $$')" 139
equal "its streams" "$(echo in | operf -l -- cat - -u)" in
operf -e HWSAMPLING:$CYCLES_10KHZ:0:0:1 -t -c -d /tmp/other -k /boot/vmlinux workloads/lives-a alone 2
operf -a -e HWSAMPLING:$CYCLES_10KHZ:0:0:1 -t -c -d /tmp/other workloads/lives-a alone 1
named work_a 90 --session-dir=/tmp/other --merge=tgid cpu:0
refused 'no such program' operf ./missing
refused 'not executable' operf workloads/ordinary.c
refused 'no process 99999' operf --pid 99999
refused 'No event named' operf -e CYCLES true
refused 'choose a rate' operf --rate=9000000 true
refused 'cannot be used with' operf -s --pid 1
refused 'use sudo' su nobody -c 'operf --backend=modules true'
refused 'the daemon did not start' operf -k /etc/passwd true
refused 'another profile is being taken' operf operf true
contains "$(record -a -- operf workloads/lives-a alone 5 2>&1)" 'the timer is used, because .* in use'
# The timer's interrupts make the turns longer, and each turn has a sample more or less by chance.
about "samples of the timer" "$(samples_in work_a event:TIMER)" 60 8
contains "$(operf -e TIMER --rate=1 true 2>&1)" '^operf: No sample file found'
mkdir -m 777 /tmp/home
(cd /tmp/home && SUDO_UID=65534 operf /root/workloads/lives-a alone 5)
contains "$(su nobody -c 'cd /tmp/home && opreport')" lives-a
check_untouched

echo '== A run that fails to start leaves both profiles alone, and -a says that it has appended'
operf workloads/lives-a alone 5
operf workloads/lives-b alone 5
printf '#!/no/such/interpreter\n' >/tmp/script && chmod +x /tmp/script
refused 'cannot run' operf /tmp/script
refused 'the daemon did not start' operf -k /etc/passwd true
named work_a 60 session:previous
named work_b 60
contains "$(operf -a workloads/lives-b alone 5 2>&1)" '^operf: Appended to a profile of [67][0-9] samples'
named work_b 120
named work_a 60 session:previous

echo '== A running process, with the children that it has and gets'
sh -c '(read -r _ </tmp/go; workloads/lives-a alone 5); workloads/lives-b alone 10' &
start_operf --pid $!
./program 10
echo >/tmp/go
await_operf
named work_a 60
named work_b 120
equal "the bystander's samples" "$(samples_in sixty_percent)" 0

echo '== Signals'
start_operf --system-wide
workloads/lives-a alone 5
kill -INT "$(cat /tmp/pid)" && await_operf
equal status "$(cat /tmp/status)" 0
named work_a 60
check_untouched
# Each time that another task interrupted it, the command would get a sample more or less by chance.
start_operf sh -c 'sleep 0.2; workloads/lives-a alone 5; echo >/tmp/done; exec sleep 1000'
cat /tmp/done
kill -TERM "$(cat /tmp/pid)" && await_operf
equal status "$(cat /tmp/status)" 143
named work_a 60
check_untouched
start_operf --system-wide
kill -KILL "$(cat /tmp/pid)"
while is_sampling; do sleep 0.05; done
equal "samplers enabled" "$(model enabled)" false
