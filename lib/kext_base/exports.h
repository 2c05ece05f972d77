/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEXT_EXPORTS_H
#define KEXT_EXPORTS_H

#include <linux/export.h>

/* Only the name matters to the linker, so every symbol can pass for an int. */
#define EXPORT_SYMBOL_RUST_GPL(sym) extern int sym; EXPORT_SYMBOL_GPL(sym)

#endif
