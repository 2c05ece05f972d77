# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Programs with hostile names, and damaged ones.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor

. /share/faults.sh

scenario U3 names of programs
longest=$(printf '%0255d' 0)
deep=/tmp/deep
for _ in $(seq 15); do deep=$deep/$longest; done
# run PATH: 300 samples.
run() {
	mkdir -p "${1%/*}" && cp workloads/lives-a "$1"
	"$1" alone 10
}
opcontrol --rate=10000 --separate=library
start_counted
run "$(printf '/tmp/new\nline')"
run "$(printf '/tmp/\033[2Jescape')"
run "$(printf '/tmp/\377\376')"
run '/tmp/{dep}/{root}/x'
run '/tmp/a/{cg}/{root}/tmp/a'
run '/tmp/{root}/{dep}'
run "/tmp/$longest"
run "$deep/$(printf '%0230d' 0)"
# Past PATH_MAX.
ln -s "$deep" /tmp/short
run "/tmp/short/$longest/beyond"

# The loader needs no section headers, and never finds out that these lie elsewhere.
cp workloads/lives-a /tmp/damaged
printf '\177\377\377\377\377\377\377\000' | dd of=/tmp/damaged bs=1 seek=40 conv=notrunc status=none
printf 'other id' | dd of=/tmp/damaged bs=1 conv=notrunc status=none \
	seek=$(($(strings -t d /tmp/damaged | awk '$2 == "GNU" { print $1 }' | head -n 1) + 4))
/tmp/damaged alone 10
opcontrol --stop

equal "samples lost" "$(sheet lost all)" 0
check_books
opreport -f -n >/tmp/report 2>/tmp/warnings
equal "programs of 300 samples" "$(awk '$1 >= 295 && $1 <= 420 && $3 ~ /^\/(tmp|unknown)/' /tmp/report |
	awk '{ print $3 }' | sort -u | wc -l)" 10
for name in 'new\\nline' '\\u\{1b\}\[2Jescape' '/tmp/\{dep\}/\{root\}/x$' '/tmp/a/\{cg\}/\{root\}/tmp/a$'; do
	contains "$(cat /tmp/report)" "$name"
done
equal "raw bytes" "$(cat /tmp/report /tmp/warnings | tr -d '\n\t -~' | wc -c)" 0
within "samples with their name" "$(samples_in work_a)" 2633 2871
within "samples of the damaged one" "$(reported /tmp/damaged)" 292 416
finish
