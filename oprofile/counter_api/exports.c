// SPDX-License-Identifier: GPL-2.0
/* Rust cannot export symbols yet. */

#include <linux/export.h>

#include "../../include/linux/oprofile_counter.h"

EXPORT_SYMBOL_GPL(__oprofile_counter_acquire);
EXPORT_SYMBOL_GPL(__oprofile_counter_release);
EXPORT_SYMBOL_GPL(__oprofile_counter_start);
EXPORT_SYMBOL_GPL(__oprofile_counter_stop);
EXPORT_SYMBOL_GPL(__oprofile_counter_reset);
EXPORT_SYMBOL_GPL(__oprofile_counter_query);
