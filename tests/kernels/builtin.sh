# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# All of it works when it is linked into the kernel.
# vm: --kernel builtin --icount --cpus 1 --append oprofile.cpu_type=s390/z196

. /share/guest.sh

equal cpu_type "$(cat $FS/cpu_type)" s390/z196
equal modules "$(cat /proc/modules)" ''
check_both_sources

exec 3<$FS/buffer
put enable 1
./program 10
put dump 1
contains "$(dcookie 128)" '^[0-9]+ /'
refused 'busy' record -a -- true
exec 3<&-
opcontrol --buffer-size=65536
opcontrol --buffer-size=0
equal "buffer_size before --deinit" "$(cat $FS/buffer_size)" 65536
opcontrol --deinit
opcontrol --init
equal "buffer_size after it" "$(cat $FS/buffer_size)" 131072
