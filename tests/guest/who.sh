# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Each sample has the thread, the process and the container that it had then, with no flag.
# vm: --icount --cpus 1

. /share/guest.sh

groups=/sys/fs/cgroup
[ -f $groups/cgroup.procs ] || mount -t cgroup2 none $groups
id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
ln -s /root/workloads/who /tmp/a-link-to-who
cat >/tmp/play <<-END
	mkdir -p $groups/system.slice/web.service $groups/system.slice/docker-$id.scope
	/tmp/a-link-to-who threads
	workloads/who reuse
	sh -c 'echo 0 >$groups/system.slice/web.service/cgroup.procs; exec workloads/shares 100'
	sh -c 'echo 0 >$groups/system.slice/docker-$id.scope/cgroup.procs; exec workloads/shares 200'
	rmdir $groups/system.slice/*/
END

for options in '' '-e TIMER:250000' '--backend=perf' '--backend=perf -e TIMER:250000'; do
	echo "== operf $options"
	# shellcheck disable=SC2086 # Several words.
	operf $options sh -e /tmp/play
	for what in process thread container; do opreport --by=$what -t 1; done
	about reader "$(by thread 'a-link-to-who +reader +read_rows')" 400 6
	about writer "$(by thread 'a-link-to-who +writer +write_rows')" 800 4
	about "the renamed thread" "$(by thread 'sorter <b> +sort_rows')" 200 10
	about "the child before its rename" "$(by process 'a-link-to-who +light_work')" 120 15
	about "and after it" "$(by process 'renamed-child +spike')" 240 10
	equal "processes with one id" "$(opreport -n --by=process tgid:20000 | grep -c 'who  *spike')" 2
	about "the service" "$(by container 'web.service +sixty_percent' process:shares)" 400 4
	about "the container" "$(by container '0123456789ab +sixty_percent' process:shares)" 800 4
	about "its function" "$(samples_in sixty_percent container:$id)" 480 4
	equal "the reader's function in the writer" "$(samples_in read_rows thread:writer)" 0
	for what in process thread container cpu time; do
		equal "the sum by $what" "$(by $what .)" "$(reported)"
	done
	lacks "$(strings oprofile_data/samples/current/stats/log)" 'threads|/tmp/play'
done

echo "== A process that is moved while it runs"
mkdir $groups/first $groups/second
opcontrol --no-vmlinux --rate=4000 --start
sh -c "echo 0 >$groups/first/cgroup.procs; exec workloads/shares 600" &
sleep 0.1
opcontrol --dump
sleep 0.1
echo $! >$groups/second/cgroup.procs
read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$!/stat
wait
opcontrol --shutdown
rm -r oprofile_data
opreport --by=container
within "before its move" "$(by container /first process:shares)" \
	"($user + $system) * 40 - 60" "($user + $system) * 40 + 120"
about "in all" "$(by container '/first|/second' process:shares)" 2400 2
