// SPDX-License-Identifier: GPL-2.0
/* Exports the symbols of the driver and of kext_base. Kbuild makes the list. */

#define DEFAULT_SYMBOL_NAMESPACE "HWSAMPLER"

#include "../lib/kext_base/exports.h"
#include "hwsampler/exports_generated.h"
