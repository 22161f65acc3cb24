//! Finds lines that rotation moved elsewhere between two polls.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::cursor::{Cursor, FileId};
use super::event::Start;

/// The files that the path led to after `previous` and before `current`, oldest first.
pub(super) fn skipped(previous: &Cursor, current: &Cursor) -> Vec<Cursor> {
    let paths = if previous.path() == current.path() {
        numbered_since(previous)
    } else {
        glog_files_between(previous.path(), current.path())
    };
    paths.unwrap_or_default().iter().filter_map(|path| Cursor::open(path, Start::Beginning).ok()).collect()
}

/// A cursor on the unread part of the copy that `copytruncate` made, such as `master.log.1`.
pub(super) fn copy_of(truncated: &Cursor) -> Option<Cursor> {
    let log = name(truncated.path())?;
    siblings(truncated.path())?
        .filter(|path| name(path).is_some_and(|name| name.starts_with(log)))
        .find_map(|path| truncated.resume_in(&path))
}

/// log4j and logrotate shift `rm.log` to `rm.log.1`, `rm.log.2` and so on: if the file last read is now number
/// three, then two and one were never seen.
fn numbered_since(previous: &Cursor) -> Option<Vec<PathBuf>> {
    let mut newer = Vec::new();
    for number in 1.. {
        let path = previous.path().with_added_extension(number.to_string());
        if FileId::at(&path).ok()? == previous.id() {
            break;
        }
        newer.push(path);
    }
    newer.reverse();
    Some(newer)
}

fn glog_files_between(previous: &Path, current: &Path) -> Option<Vec<PathBuf>> {
    let (series, after) = glog_name(previous)?;
    let (_, before) = glog_name(current)?;
    let mut between: Vec<_> = siblings(previous)?
        .filter(|path| {
            glog_name(path).is_some_and(|(other, stamp)| other == series && after < stamp && stamp < before)
        })
        .collect();
    between.sort();
    Some(between)
}

/// Splits `mesos-master.host.user.log.INFO.20261225-101500.4242` into its series and its time.
fn glog_name(path: &Path) -> Option<(&str, &str)> {
    let (rest, pid) = name(path)?.rsplit_once('.')?;
    let (series, stamp) = rest.rsplit_once('.')?;
    let (date, time) = stamp.split_once('-')?;
    [date, time, pid].iter().all(|digits| digits.parse::<u32>().is_ok()).then_some((series, stamp))
}

fn siblings(path: &Path) -> Option<impl Iterator<Item = PathBuf>> {
    Some(fs::read_dir(path.parent()?).ok()?.flatten().map(|entry| entry.path()))
}

fn name(path: &Path) -> Option<&str> {
    path.file_name().and_then(OsStr::to_str)
}
