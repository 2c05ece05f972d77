// SPDX-License-Identifier: MIT OR Apache-2.0

//! The description from which OProfile's opimport converts another machine's sample files.

const SIZES: &[(&str, usize)] = &[
    ("double", 8),
    ("u64", 8),
    ("u8", 1),
    ("u32", 4),
    ("int", 4),
    ("unsigned_int", 4),
    ("odb_key_t", 8),
    ("odb_index_t", 4),
    ("odb_value_t", 4),
    ("odb_node_nr_t", 4),
    ("odb_descr_t", 32),
    ("odb_node_t", 16),
    ("struct_opd_header", 88),
];

const OFFSETS: &[(&str, usize)] = &[
    ("node_key", 0),
    ("node_value", 8),
    ("node_next", 12),
    ("descr_size", 0),
    ("descr_current_size", 4),
    ("header_magic", 0),
    ("header_version", 4),
    ("header_cpu_type", 8),
    ("header_ctr_event", 12),
    ("header_ctr_um", 16),
    ("header_ctr_count", 20),
    ("header_is_kernel", 24),
    ("header_cpu_speed", 32),
    ("header_mtime", 40),
    ("header_cg_to_is_kernel", 48),
    ("header_anon_start", 64),
    ("header_cg_to_anon_start", 72),
];

/// The layout of the sample files that this machine writes.
pub fn describe_abi() -> String {
    let sizes = SIZES
        .iter()
        .map(|(name, size)| format!("sizeof_{name} {size}\n"));
    let offsets = OFFSETS
        .iter()
        .map(|(name, offset)| format!("offsetof_{name} {offset}\n"));
    let order = format!(
        "little_endian {}\n",
        u8::from(cfg!(target_endian = "little"))
    );
    sizes.chain(offsets).chain([order]).collect()
}
