# SPDX-License-Identifier: GPL-2.0

# With M=, the kernel's configuration may not know our options.
ifneq ($(KBUILD_EXTMOD),)
CONFIG_HWSAMPLER := $(if $(CONFIG_S390),m)
CONFIG_OPROFILE := m
endif

kext-objects := $(addprefix lib/kext/,fs.o inode.o mm.o mount.o path.o shim.o stack.o task.o)
kext-objects += $(if $(CONFIG_PERF_EVENTS),lib/kext/perf.o)
hwsampler-crates := hwsampler/hwsampler.o lib/kext/kext.o
glue-crates := oprofile_glue/oprofile_glue.o lib/source/sample_source.o
hwsampler-y := $(hwsampler-crates) $(kext-objects) hwsampler/exports.o
hwsampler-y += lib/kext/s390/sampling.o lib/kext/s390/stack.o
oprofile_glue-y := $(glue-crates) oprofile_glue/exports.o
oprofile-y := oprofile/oprofile.o oprofile/parameters.o
oprofile-$(CONFIG_PERF_EVENTS) += oprofile/tokens/exports.o

# Each library crate is linked into the lowest module that needs it.
ifdef CONFIG_S390
obj-$(CONFIG_HWSAMPLER) += hwsampler.o
obj-$(CONFIG_OPROFILE) += oprofile_glue.o
glue := oprofile_glue/oprofile_glue
else
oprofile-y += lib/kext/kext.o $(kext-objects) lib/kext/thread.o lib/source/sample_source.o
endif
obj-$(CONFIG_OPROFILE) += oprofile.o

here := $(abspath $(obj))
rustflags-y += -L $(here)
ccflags-y += -I $(here)
clean-files += *.rmeta

# Kbuild does not know of dependencies between crates.
# $(1): a crate's root without its suffix; $(2): those of the crates that it imports.
define crate
RUSTFLAGS_$(1).o += --emit=metadata=$(here)/lib$(notdir $(1)).rmeta \
	$(addprefix --extern ,$(notdir $(2)))
$(obj)/$(1).o: $(patsubst %,$(obj)/%.o,$(2))
endef

kext := lib/kext/kext
sample_source := lib/source/sample_source
$(eval $(call crate,$(kext),))
$(eval $(call crate,$(sample_source),))
$(eval $(call crate,hwsampler/hwsampler,$(kext)))
$(eval $(call crate,oprofile_glue/oprofile_glue,$(sample_source) hwsampler/hwsampler))
$(eval $(call crate,oprofile/oprofile,$(kext) $(sample_source) $(glue)))

# Rust cannot export symbols yet, so a C file exports the mangled names.
quiet_cmd_rust_exports = EXPORTS $@
      cmd_rust_exports = $(NM) -gj --defined-only $(real-prereqs) | \
	sed -n '/module_init\|module_par/d; s/^_R.*/EXPORT_SYMBOL_RUST_GPL(&);/p' > $@

export-lists := hwsampler/exports_generated.h oprofile_glue/exports_generated.h
$(obj)/hwsampler/exports_generated.h: $(addprefix $(obj)/,$(hwsampler-crates))
$(obj)/oprofile_glue/exports_generated.h: $(addprefix $(obj)/,$(glue-crates))
$(addprefix $(obj)/,$(export-lists)): FORCE
	$(call if_changed,rust_exports)
$(obj)/hwsampler/exports.o $(obj)/oprofile_glue/exports.o: %.o: %_generated.h

# The allowlist is not recursive, so that the kernel's types stay those of kernel::bindings.
quiet_cmd_private_bindgen = BINDGEN $@
      cmd_private_bindgen = mkdir -p $(@D); $(BINDGEN) $< -o $@ --use-core \
	--ctypes-prefix kernel::ffi --rust-target 1.85 --no-layout-tests --no-doc-comments \
	--no-recursive-allowlist --allowlist-item '(kext|KEXT|oprofile|OPROFILE)_.*' \
	--with-derive-default -- \
	--target=$(UTS_MACHINE)-linux-gnu -w -fno-builtin -fms-extensions -D__BINDGEN__ \
	$(filter -D% -std=% -funsigned-char,$(c_flags)) -Wp,-MMD,$(depfile) $(NOSTDINC_FLAGS) \
	$(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h

$(obj)/lib/kext/shim_generated.rs: $(src)/lib/kext/shim.h FORCE
	$(call if_changed_dep,private_bindgen)
$(obj)/oprofile/uapi_generated.rs: $(src)/include/uapi/linux/oprofile.h FORCE
	$(call if_changed_dep,private_bindgen)
$(obj)/oprofile/tokens_generated.rs: $(src)/include/linux/oprofile_counter.h FORCE
	$(call if_changed_dep,private_bindgen)
$(obj)/$(kext).o: $(obj)/lib/kext/shim_generated.rs
$(obj)/oprofile/oprofile.o: $(addprefix $(obj)/oprofile/,tokens_generated.rs uapi_generated.rs)
export OPROFILE_OBJ := $(here)

targets += $(export-lists) lib/kext/shim_generated.rs oprofile/uapi_generated.rs
targets += oprofile/tokens_generated.rs
