// SPDX-License-Identifier: GPL-2.0
/* Exports this module's Rust symbols. Kbuild makes the list. */

#define DEFAULT_SYMBOL_NAMESPACE "OPROFILE_GLUE"

#include "../lib/kext_base/exports.h"
#include "oprofile_glue/exports_generated.h"
