// SPDX-License-Identifier: GPL-2.0

#include <linux/types.h>
#include <asm/asm-extable.h>

int probe_lsctl(const u64 *operand);

/* Unlike the kernel's lsctl(), this tells a condition code from an exception, which is -1. */
int probe_lsctl(const u64 *operand)
{
	int code = -1;

	asm volatile("0:	.insn	s,0xb2870000,0(%[operand])\n"
		     "1:	ipm	%[code]\n"
		     "	srl	%[code],28\n"
		     "2:\n"
		     EX_TABLE(0b, 2b) EX_TABLE(1b, 2b)
		     : [code] "+d" (code)
		     : [operand] "a" (operand)
		     : "cc", "memory");
	return code;
}
