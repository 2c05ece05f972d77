// SPDX-License-Identifier: GPL-2.0
/* Exports this module's Rust symbols. Kbuild makes the list. */

#include "../lib/kext/exports.h"
#include "oprofile_glue/exports_generated.h"
