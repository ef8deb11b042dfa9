//! A runnable that publishes the files in a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, io};

use crossbeam_channel::RecvTimeoutError;
use notify::{RecursiveMode, Watcher};
use tokio::sync::watch;

use super::runnable::{Handle, Runnable};
use crate::reconcile::Needs;
use crate::types::{Derived, Error, Key};

/// The polling interval. Polling finds changes that no notification reports, such as the folder itself being replaced.
const REREAD_EVERY: Duration = Duration::from_secs(5);

/// A [`Runnable`] that publishes a folder as [`Files`], before any reconciler runs and again whenever it changes.
///
/// It suits a mounted Secret or ConfigMap: it follows the kubelet's swap of symlinks, and never mixes two versions.
pub struct FolderWatch {
    key: Key,
    folder: PathBuf,
    /// The files to read. If this is empty, all are read.
    names: Vec<String>,
}

/// The files in a watched folder, except those whose names start with a dot. An unreadable folder has none.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Files(BTreeMap<String, Vec<u8>>);

impl Derived for Files {}

impl Files {
    /// A file's contents.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Vec::as_slice)
    }

    fn read(folder: &Path, names: &[String]) -> io::Result<Self> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(folder)? {
            let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
            if (names.contains(&name) || (names.is_empty() && !name.starts_with('.'))) && path.is_file() {
                files.insert(name, fs::read(path)?);
            }
        }
        Ok(Self(files))
    }

    /// Reads until two passes agree, so that a symlink swap between two reads cannot mix old and new files.
    fn read_consistently(folder: &Path, names: &[String]) -> Self {
        let mut last = Self::read(folder, names).ok();
        for _ in 0..8 {
            let again = Self::read(folder, names).ok();
            if std::mem::replace(&mut last, again) == last {
                break;
            }
        }
        last.unwrap_or_default()
    }
}

/// Prints only the file names, because the contents may be private keys.
impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl FolderWatch {
    /// Publishes `folder` under `key`. The folder need not exist yet.
    pub fn new(key: Key, folder: impl Into<PathBuf>) -> Self {
        Self { key, folder: folder.into(), names: Vec::new() }
    }

    /// Reads only the files with these names.
    #[must_use]
    pub fn only(self, names: impl IntoIterator<Item = String>) -> Self {
        Self { names: names.into_iter().collect(), ..self }
    }

    fn follow(folder: PathBuf, names: Vec<String>) -> Result<watch::Receiver<Files>, Error> {
        let failed = |error| Error::System(format!("watch {}", folder.display()), error);
        // The capacity is 1 because one pending signal covers any number of changes.
        let (signal, signals) = crossbeam_channel::bounded(1);
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = signal.try_send(());
            }
        })
        .map_err(|error| failed(io::Error::other(error)))?;

        let watched = folder.clone();
        let mut read = move || {
            // Watching fails while the folder is missing, so it is retried before every read. Repeating it is harmless.
            let _ = watcher.watch(&watched, RecursiveMode::NonRecursive);
            Files::read_consistently(&watched, &names)
        };
        let (latest, receiver) = watch::channel(read());
        let follow = move || {
            while signals.recv_timeout(REREAD_EVERY) != Err(RecvTimeoutError::Disconnected)
                && latest.send(read()).is_ok()
            {}
        };
        std::thread::Builder::new().name("files".into()).spawn(follow).map_err(failed)?;
        Ok(receiver)
    }
}

impl Runnable for FolderWatch {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.publish::<Files>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let mut latest = Self::follow(self.folder, self.names)?;
        let crash_guard = runtime.crash_guard("folder watch");
        let publish = move |latest: &mut watch::Receiver<Files>| {
            runtime.publish(&self.key, Some(latest.borrow_and_update().clone()), None);
        };
        publish(&mut latest);
        actix::spawn(async move {
            while latest.changed().await.is_ok() {
                publish(&mut latest);
            }
            drop(crash_guard);
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Updates `mount` as the kubelet does.
    fn project(mount: &Path, version: &str) {
        fs::create_dir(mount.join(format!("..{version}"))).unwrap();
        for name in ["tls.crt", "tls.key"] {
            fs::write(mount.join(format!("..{version}/{name}")), version).unwrap();
        }
        symlink(format!("..{version}"), mount.join("..next")).unwrap();
        fs::rename(mount.join("..next"), mount.join("..data")).unwrap();
    }

    #[tokio::test]
    async fn a_mounted_secret_is_reread_after_each_symlink_swap() {
        let mount = tempfile::tempdir().unwrap();
        project(mount.path(), "0");
        for name in ["tls.crt", "tls.key"] {
            symlink(format!("..data/{name}"), mount.path().join(name)).unwrap();
        }
        let mut latest = FolderWatch::follow(mount.path().into(), Vec::new()).unwrap();
        assert_eq!(format!("{:?}", *latest.borrow()), r#"{"tls.crt", "tls.key"}"#);

        for version in (1..20).map(|version| version.to_string()) {
            project(mount.path(), &version);
            let swapped = latest.wait_for(|files| {
                assert_eq!(files.get("tls.crt"), files.get("tls.key"));
                files.get("tls.key") == Some(version.as_bytes())
            });
            tokio::time::timeout(Duration::from_secs(60), swapped).await.unwrap().unwrap();
        }
    }
}
