# SPDX-License-Identifier: GPL-2.0

# With M=, the kernel's configuration may not know our options.
ifneq ($(KBUILD_EXTMOD),)
CONFIG_HWSAMPLER := $(if $(CONFIG_S390),m)
CONFIG_OPROFILE := m
endif

base-objects := lib/kext_base/kext_base.o lib/kext_base/shim.o
base-objects += $(if $(CONFIG_S390),lib/kext_base/s390/sampling.o)
kext-objects := kext.o cgroup.o dcookie.o fs.o inode.o mm.o mount.o path.o shim.o stack.o task.o
kext-objects += $(if $(CONFIG_PERF_EVENTS),perf.o) $(if $(CONFIG_S390),stack/s390.o,thread.o)
hwsampler-exported := hwsampler/hwsampler.o $(base-objects)
glue-exported := oprofile_glue/oprofile_glue.o lib/source/sample_source.o

hwsampler-y := $(hwsampler-exported) hwsampler/exports.o
oprofile_glue-y := $(glue-exported) oprofile_glue/exports.o
oprofile-y := oprofile/oprofile.o oprofile/fs/legacy.o $(addprefix lib/kext/,$(kext-objects))
oprofile-$(CONFIG_PERF_EVENTS) += oprofile/counter_api/exports.o

# Each library crate is linked into the lowest module that needs it.
ifdef CONFIG_S390
obj-$(CONFIG_HWSAMPLER) += hwsampler.o
obj-$(CONFIG_OPROFILE) += oprofile_glue.o
glue := oprofile_glue/oprofile_glue
else
oprofile-y += $(base-objects) lib/source/sample_source.o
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
kext_base := lib/kext_base/kext_base
sample_source := lib/source/sample_source
$(eval $(call crate,$(kext),))
$(eval $(call crate,$(kext_base),))
$(eval $(call crate,$(sample_source),))
$(eval $(call crate,hwsampler/hwsampler,$(kext_base)))
$(eval $(call crate,oprofile_glue/oprofile_glue,$(sample_source) hwsampler/hwsampler))
$(eval $(call crate,oprofile/oprofile,$(kext) $(kext_base) $(sample_source) $(glue)))

# Rust cannot export symbols yet, so a C file exports the mangled names. A library's shims are
# exported with it, because rustc may inline their callers into another crate.
quiet_cmd_rust_exports = EXPORTS $@
      cmd_rust_exports = $(NM) -gj --defined-only $(real-prereqs) | \
	sed -n '/module_init\|module_par/d; s/^\(_R\|kext_\).*/EXPORT_SYMBOL_RUST_GPL(&);/p' > $@

export-lists := hwsampler/exports_generated.h oprofile_glue/exports_generated.h
$(obj)/hwsampler/exports_generated.h: $(addprefix $(obj)/,$(hwsampler-exported))
$(obj)/oprofile_glue/exports_generated.h: $(addprefix $(obj)/,$(glue-exported))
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

shims := lib/kext/shim_generated.rs lib/kext_base/shim_generated.rs
$(addprefix $(obj)/,$(shims)): $(obj)/%_generated.rs: $(src)/%.h FORCE
	$(call if_changed_dep,private_bindgen)
$(obj)/oprofile/uapi_generated.rs: $(src)/include/uapi/linux/oprofile.h FORCE
	$(call if_changed_dep,private_bindgen)
$(obj)/oprofile/counter_api_generated.rs: $(src)/include/linux/oprofile_counter.h FORCE
	$(call if_changed_dep,private_bindgen)
$(obj)/$(kext).o: $(obj)/lib/kext/shim_generated.rs
$(obj)/$(kext_base).o: $(obj)/lib/kext_base/shim_generated.rs
$(obj)/oprofile/oprofile.o: $(addprefix $(obj)/oprofile/,counter_api_generated.rs uapi_generated.rs)
export OPROFILE_OBJ := $(here)

targets += $(export-lists) $(shims) oprofile/uapi_generated.rs
targets += oprofile/counter_api_generated.rs
