// SPDX-License-Identifier: MIT OR Apache-2.0

//! Takes a profile to another machine.
//!
//! An archive is a directory that has each file of a profile at its original path: the samples,
//! and the images and debug files that name them. [`members`] lists those files for a
//! [`Selection`](oprofile_report::Selection), each as an [`ArchiveMember`], and [`copy_into`]
//! copies them. [`import`] converts sample files for OProfile's own tools.
//!
//! ```
//! use oprofile_report::{FileScope, SearchPaths, Selection, Specification};
//! # use oprofile_store::{Header, SampleFile};
//! # let (session, archive) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let folder = session.path().join("samples/current/{kern}/no-vmlinux/{dep}/{kern}/no-vmlinux");
//! # let samples = SampleFile { header: Header::default(), counts: [(0x10, 3)].into() };
//! # std::fs::create_dir_all(&folder)?;
//! # std::fs::write(folder.join("TIMER.0.0.all.all.all"), samples.encode())?;
//!
//! let paths = SearchPaths { session_dir: session.path().into(), ..SearchPaths::default() };
//! let scope = FileScope { arcs: true, dependents: true };
//! let selection = Selection::load(&Specification::default(), &paths, scope)?;
//! oprofile_archive::copy_into(archive.path(), &oprofile_archive::members(&selection)?)?;
//!
//! // The archive no longer needs the session.
//! session.close()?;
//! let wanted = Specification::parse(&[format!("archive:{}", archive.path().display()).into()])?;
//! assert_eq!(Selection::load(&wanted, &paths, scope)?.files[0].samples.counts[&0x10], 3);
//! # anyhow::Ok(())
//! ```

mod contents;
mod copying;
pub mod import;

pub use contents::{archived_session, members, ArchiveMember};
pub use copying::copy_into;
