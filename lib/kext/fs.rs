// SPDX-License-Identifier: GPL-2.0

//! A pseudo file system with one superblock, in which files are never removed.

use crate::shim;
use core::ptr::{
    self,
    NonNull, //
};
use kernel::{
    bindings,
    container_of,
    error::{
        from_err_ptr,
        from_result,
        to_result, //
    },
    fmt,
    fs::{
        self,
        file::{
            flags::O_NONBLOCK,
            Offset, //
        },
        LocalFile, //
    },
    prelude::*,
    str::CString,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        new_mutex,
        poll::PollTable,
        Arc,
        Mutex, //
    },
    types::Opaque,
    uaccess::{
        UserSlice,
        UserSliceReader,
        UserSliceWriter, //
    }, //
};

/// The circumstances of one read.
pub struct Read<'a> {
    /// The file offset, which the read may move.
    pub offset: &'a mut Offset,
    /// The [`File::value`] at the last read from offset 0, or at the `open`. With it, a text that
    /// is read in pieces does not mix two values.
    pub value: u64,
    /// Whether the read may wait. It may not if the file has `O_NONBLOCK`.
    pub may_block: bool,
}

/// What one file does. All who open it share this value.
pub trait File: Send + Sync + 'static {
    /// The file system is being mounted, and was not mounted anywhere before.
    fn mounted(&self) {}

    /// Allows or refuses an `open`.
    fn open(&self) -> Result {
        Ok(())
    }

    /// Undoes a successful [`File::open`], at the last `close`.
    fn release(&self) {}

    /// All that the file's text depends on, if that text can change.
    fn value(&self) -> u64 {
        0
    }

    /// Returns the number of bytes given to `writer`.
    fn read(&self, _writer: UserSliceWriter, _read: Read<'_>) -> Result<usize> {
        Err(EINVAL)
    }

    /// Whether the file has a [`File::poll`]. Any other is always ready, as a file on a disk is.
    fn can_poll(&self) -> bool {
        false
    }

    /// Returns whether a read would not block, after registering `table` to be told of a change.
    fn poll(&self, _file: &fs::File, _table: &PollTable<'_>) -> Result<bool> {
        Ok(true)
    }

    /// Returns the number of bytes accepted. The file offset stays where it is.
    fn write(&self, _reader: UserSliceReader, _offset: Offset) -> Result<usize> {
        Err(EINVAL)
    }

    /// Returns the result of the system call.
    fn ioctl(&self, _command: u32, _argument: UserPtr) -> Result<isize> {
        Err(ENOTTY)
    }
}

enum Node {
    Directory(Directory),
    Growing(Arc<GrowingDirectory>),
    File(u16, KBox<dyn File>),
}

/// A directory and everything in it.
#[derive(Default)]
pub struct Directory(KVec<(CString, Node)>);

impl Directory {
    /// Adds a file with the permissions in `mode`.
    pub fn file(&mut self, name: impl fmt::Display, mode: u16, file: impl File) -> Result {
        self.add(name, Node::File(mode, KBox::new(file, GFP_KERNEL)?))
    }

    /// Adds a directory that all may list.
    pub fn directory(&mut self, name: impl fmt::Display, directory: Directory) -> Result {
        self.add(name, Node::Directory(directory))
    }

    /// Adds a directory that all may list, and that can get more entries while it is mounted.
    pub fn growing(&mut self, name: impl fmt::Display, directory: Arc<GrowingDirectory>) -> Result {
        self.add(name, Node::Growing(directory))
    }

    fn add(&mut self, name: impl fmt::Display, node: Node) -> Result {
        let name = CString::try_from_fmt(fmt!("{name}"))?;
        Ok(self.0.push((name, node), GFP_KERNEL)?)
    }

    /// # Safety
    ///
    /// `parent` must be a directory of a superblock that `self` outlives, unchanged, and
    /// [`Directory::forget_superblock`] must be called before that goes.
    unsafe fn create_in(&self, parent: *mut bindings::dentry) -> Result {
        for (name, node) in &self.0 {
            let (mode, operations, data) = match node {
                Node::Directory(_) | Node::Growing(_) => (0o755, ptr::null(), ptr::null()),
                Node::File(mode, file) => {
                    let operations = if file.can_poll() {
                        POLLED_OPERATIONS
                    } else {
                        OPERATIONS
                    };
                    (*mode, ptr::from_ref(operations), ptr::from_ref(file))
                }
            };
            let (name, data) = (name.as_char_ptr(), data.cast_mut().cast());
            // SAFETY: By the safety requirements, `parent` is valid and `data` outlives the inode.
            let dentry = from_err_ptr(unsafe {
                shim::kext_fs_create(parent, name, mode, operations, data)
            })?;
            match node {
                // SAFETY: `dentry` is a directory of the same superblock.
                Node::Directory(directory) => unsafe { directory.create_in(dentry) }?,
                // SAFETY: `dentry` is a directory of the same superblock.
                Node::Growing(directory) => unsafe { directory.create_in(dentry) }?,
                Node::File(_, file) => file.mounted(),
            }
        }
        Ok(())
    }

    fn forget_superblock(&self) {
        for (_, node) in &self.0 {
            match node {
                Node::Directory(directory) => directory.forget_superblock(),
                Node::Growing(directory) => directory.state.lock().dentry = None,
                Node::File(..) => {}
            }
        }
    }
}

/// # Invariants
///
/// `dentry` is a directory of a living superblock.
struct Growth {
    /// The entries, as they were added. Their files stay in place when this list moves.
    additions: KVVec<Directory>,
    dentry: Option<NonNull<bindings::dentry>>,
}

// SAFETY: Files can be created in a directory from any thread.
unsafe impl Send for Growth {}

/// A directory that can get more entries at any time. It may stand in one place, and not in another
/// of its kind.
#[pin_data]
pub struct GrowingDirectory {
    #[pin]
    state: Mutex<Growth>,
}

impl GrowingDirectory {
    /// Makes an empty directory.
    pub fn new() -> Result<Arc<Self>> {
        let state = Growth {
            additions: KVVec::new(),
            dentry: None,
        };
        Arc::pin_init(pin_init!(Self { state <- new_mutex!(state) }), GFP_KERNEL)
    }

    /// Adds all entries of `more`, or fails and adds none.
    ///
    /// If memory is short for the present mount, some may appear only in the next.
    pub fn extend(&self, more: Directory) -> Result {
        let mut state = self.state.lock();
        state.additions.push(more, GFP_KERNEL)?;
        if let Some((dentry, more)) = state.dentry.zip(state.additions.last()) {
            // SAFETY: By the type invariants. The tree holds `self`, and outlives the superblock.
            let _ = unsafe { more.create_in(dentry.as_ptr()) };
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Directory::create_in`].
    unsafe fn create_in(&self, dentry: *mut bindings::dentry) -> Result {
        let mut state = self.state.lock();
        // INVARIANT: By the safety requirements, this is cleared before the superblock goes.
        state.dentry = NonNull::new(dentry);
        // SAFETY: By the safety requirements.
        (state.additions.iter()).try_for_each(|more| unsafe { more.create_in(dentry) })
    }
}

/// A registered file system type.
///
/// # Invariants
///
/// `fs_type` is registered. Every superblock pins the module that holds this value.
#[pin_data(PinnedDrop)]
pub struct Registration {
    root: Directory,
    #[pin]
    fs_type: Opaque<shim::kext_fs_type>,
}

// SAFETY: A file system can be unregistered from any thread, and the files are `Send`.
unsafe impl Send for Registration {}
// SAFETY: No method takes `&self`.
unsafe impl Sync for Registration {}

impl Registration {
    /// Registers the file system type `name`, whose mounts all show `root`.
    ///
    /// # Safety
    ///
    /// Once made, the registration must live until `module` is unloaded, as the last field of the
    /// module's own value does. Only unloading is sure to come after the last unmount. That value
    /// also has static storage, which the lockdep keys in a file system type need.
    pub unsafe fn new(
        module: &'static ThisModule,
        name: &'static CStr,
        magic: u32,
        root: Directory,
    ) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            root,
            // INVARIANT: It is registered here, last, because a mount may follow at once.
            fs_type <- Opaque::try_ffi_init(move |slot: *mut shim::kext_fs_type| {
                // SAFETY: `slot` is valid for writes and pinned. C expects the rest to be zero.
                to_result(unsafe {
                    slot.write_bytes(0, 1);
                    (*slot).type_.name = name.as_char_ptr();
                    (*slot).type_.owner = module.as_ptr();
                    (*slot).magic = magic as usize;
                    (*slot).populate = Some(Self::populate);
                    (*slot).depopulate = Some(Self::depopulate);
                    shim::kext_fs_register(slot)
                })
            }),
        })
    }

    /// # Safety
    ///
    /// `fs_type` must belong to a `Registration`, and `root` to a new superblock of that type.
    unsafe extern "C" fn populate(
        fs_type: *mut shim::kext_fs_type,
        root: *mut bindings::dentry,
    ) -> c_int {
        // SAFETY: By the safety requirements. By the type invariants, the tree outlives `root`.
        let result = unsafe {
            let this = container_of!(Opaque::cast_from(fs_type), Self, fs_type);
            (*this).root.create_in(root)
        };
        from_result(|| result.map(|()| 0))
    }

    /// # Safety
    ///
    /// `fs_type` must belong to a `Registration`.
    unsafe extern "C" fn depopulate(fs_type: *mut shim::kext_fs_type) {
        // SAFETY: By the safety requirements.
        unsafe { &(*container_of!(Opaque::cast_from(fs_type), Self, fs_type)).root }
            .forget_superblock();
    }
}

#[pinned_drop]
impl PinnedDrop for Registration {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: By the type invariants, it is registered.
        unsafe { bindings::unregister_filesystem(&raw mut (*self.fs_type.get()).type_) };
    }
}

// There is no owner: an open file pins its mount, and that pins the module.
const OPERATIONS: &bindings::file_operations = &bindings::file_operations {
    open: Some(open),
    release: Some(release),
    read: Some(read),
    write: Some(write),
    unlocked_ioctl: Some(ioctl),
    llseek: Some(bindings::default_llseek),
    ..pin_init::zeroed()
};

/// [`OPERATIONS`] with `poll`. Whatever is said of a file with those holds for one with these.
const POLLED_OPERATIONS: &bindings::file_operations = &bindings::file_operations {
    poll: Some(poll),
    ..*OPERATIONS
};

/// # Safety
///
/// `file` must have [`OPERATIONS`], and its inode must outlive `'a`.
unsafe fn handler<'a>(file: *mut bindings::file) -> &'a dyn File {
    // SAFETY: `create_in` gives such an inode a pointer to its handler, which outlives it.
    unsafe { &**(*(*file).f_inode).i_private.cast::<KBox<dyn File>>() }
}

/// The [`File::value`] that an open file is showing.
///
/// # Safety
///
/// `file` must have [`OPERATIONS`], and outlive `'a`.
unsafe fn shown<'a>(file: *mut bindings::file) -> &'a Atomic<u64> {
    const { assert!(size_of::<*mut c_void>() == size_of::<u64>()) };
    // SAFETY: The field has the size of a `u64`, and is aligned to it. It belongs to the file's
    // operations, which only use it through this function.
    unsafe { Atomic::from_ptr((&raw mut (*file).private_data).cast()) }
}

/// # Safety
///
/// Must be called by the VFS, through [`OPERATIONS`].
unsafe extern "C" fn open(_: *mut bindings::inode, file: *mut bindings::file) -> c_int {
    // SAFETY: The VFS holds the file during the call.
    let (handler, shown) = unsafe { (handler(file), shown(file)) };
    shown.store(handler.value(), Relaxed);
    from_result(|| handler.open().map(|()| 0))
}

/// # Safety
///
/// Must be called by the VFS, through [`OPERATIONS`].
unsafe extern "C" fn release(_: *mut bindings::inode, file: *mut bindings::file) -> c_int {
    // SAFETY: The VFS holds the file during the call.
    unsafe { handler(file) }.release();
    0
}

/// # Safety
///
/// Must be called by the VFS, through [`OPERATIONS`].
unsafe extern "C" fn read(
    file: *mut bindings::file,
    buffer: *mut c_char,
    length: usize,
    offset: *mut Offset,
) -> isize {
    let writer = UserSlice::new(UserPtr::from_ptr(buffer.cast()), length).writer();
    // SAFETY: The VFS holds the file during the call, and passes a private copy of the offset.
    let (handler, shown, offset) = unsafe { (handler(file), shown(file), &mut *offset) };
    let value = match *offset {
        0 => handler.value(),
        _ => shown.load(Relaxed),
    };
    shown.store(value, Relaxed);
    let read = Read {
        offset,
        value,
        // SAFETY: The VFS holds the file during the call, and the reference stays on this thread.
        may_block: unsafe { LocalFile::from_raw_file(file) }.flags() & O_NONBLOCK == 0,
    };
    from_result(|| Ok(handler.read(writer, read)?.try_into()?))
}

/// # Safety
///
/// Must be called by the VFS, through [`POLLED_OPERATIONS`].
unsafe extern "C" fn poll(
    file: *mut bindings::file,
    table: *mut bindings::poll_table,
) -> bindings::__poll_t {
    // SAFETY: The VFS holds the file during the call, and not through `fdget_pos`. It passes a
    // table that is null or valid.
    let (handler, file, table) = unsafe {
        (
            handler(file),
            fs::File::from_raw_file(file),
            PollTable::from_raw(table),
        )
    };
    match handler.poll(file, &table) {
        Ok(true) => bindings::POLLIN | bindings::POLLRDNORM,
        Ok(false) => 0,
        Err(_) => bindings::POLLERR,
    }
}

/// # Safety
///
/// Must be called by the VFS, through [`OPERATIONS`].
unsafe extern "C" fn write(
    file: *mut bindings::file,
    buffer: *const c_char,
    length: usize,
    offset: *mut Offset,
) -> isize {
    let reader = UserSlice::new(UserPtr::from_ptr(buffer.cast_mut().cast()), length).reader();
    // SAFETY: The VFS holds the file during the call, and passes a private copy of the offset.
    let (handler, offset) = unsafe { (handler(file), *offset) };
    from_result(|| Ok(handler.write(reader, offset)?.try_into()?))
}

/// # Safety
///
/// Must be called by the VFS, through [`OPERATIONS`].
unsafe extern "C" fn ioctl(
    file: *mut bindings::file,
    command: c_uint,
    argument: c_ulong,
) -> c_long {
    // SAFETY: The VFS holds the file during the call.
    from_result(|| unsafe { handler(file) }.ioctl(command, UserPtr::from_addr(argument)))
}
