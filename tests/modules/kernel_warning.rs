// SPDX-License-Identifier: GPL-2.0

//! Raises a kernel warning, which the guest runner must notice.

use kernel::prelude::*;

module! {
    type: KernelWarning,
    name: "kernel_warning",
    description: "Raises a kernel warning",
    license: "GPL",
}

struct KernelWarning;

impl kernel::Module for KernelWarning {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        kernel::warn_on!(true);
        Ok(Self)
    }
}
