//! Checks passwords for proxies, against the hashes that they cannot read themselves.
//!
//! A hash is slow by design, and anybody can send wrong passwords. So one check runs at a time, on a thread of its own,
//! and the files take turns, as do the users within a file. A password that has been found right is remembered, and
//! waits for nobody.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use data_encoding::BASE64;
use http::header::{AUTHORIZATION, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use parking_lot::Mutex;
use tokio::sync::{Mutex as Turn, Semaphore};

use crate::gateway::ir::BasicAuth;
use crate::util::digest;
use crate::util::htpasswd::Hash;

/// A proxy asks at this path, followed by the id of a file.
pub const PASSWORD_PATH: &str = "/basic-auth/";
/// Names the header in which the proxy wants the user's name back.
pub const USER_HEADER: &str = "troupe-user-header";
/// How many requests may wait for one user, and for one file. Further ones get 429.
const MAX_WAITING: [usize; 2] = [32, 256];

/// The files of all policies, by their ids.
#[derive(Default)]
pub struct PasswordFiles {
    files: Mutex<HashMap<String, Arc<PasswordFile>>>,
    turn: Arc<Turn<()>>,
}

pub struct PasswordFile {
    source: Arc<BasicAuth>,
    queue: Queue,
    users: HashMap<Box<str>, User>,
    /// The turn among all files.
    turn: Arc<Turn<()>>,
}

struct User {
    hash: Hash,
    queue: Queue,
    /// A digest of the password that was last found right.
    verified: Mutex<Option<String>>,
}

/// Those who wait are served in order.
struct Queue {
    places: Semaphore,
    turn: Turn<()>,
}

impl Queue {
    fn new(places: usize) -> Self {
        Self { places: Semaphore::new(places), turn: Turn::default() }
    }
}

impl PasswordFiles {
    /// Replaces the files. One that has not changed keeps its queues, and what it remembers.
    pub fn set(&self, all: Vec<Arc<BasicAuth>>) {
        let mut files = self.files.lock();
        let new = all.into_iter().map(|source| {
            let kept = files.get(&source.id.0).filter(|file| file.source.users == source.users).cloned();
            (source.id.0.clone(), kept.unwrap_or_else(|| PasswordFile::new(source, self.turn.clone()).into()))
        });
        *files = new.collect();
    }

    pub fn get(&self, id: &str) -> Option<Arc<PasswordFile>> {
        self.files.lock().get(id).cloned()
    }
}

impl PasswordFile {
    fn new(source: Arc<BasicAuth>, turn: Arc<Turn<()>>) -> Self {
        let [for_user, for_file] = MAX_WAITING;
        let user = |hash: &Hash| User { hash: hash.clone(), queue: Queue::new(for_user), verified: Mutex::default() };
        let users = source.users.0.iter().map(|(name, hash)| (name.clone(), user(hash))).collect();
        Self { source, queue: Queue::new(for_file), users, turn }
    }

    /// Answers a proxy's request about a client's Authorization header.
    pub async fn respond<B: Default>(&self, headers: &HeaderMap) -> Response<B> {
        let mut response = Response::default();
        match self.check(headers).await {
            Ok(user) => {
                let name = headers.get(USER_HEADER).and_then(|name| HeaderName::from_bytes(name.as_bytes()).ok());
                response.headers_mut().extend(name.zip(HeaderValue::from_bytes(user.as_bytes()).ok()));
            }
            Err(status) => {
                *response.status_mut() = status;
                let is_busy = status == StatusCode::TOO_MANY_REQUESTS;
                response.headers_mut().extend(is_busy.then_some((RETRY_AFTER, HeaderValue::from_static("1"))));
            }
        }
        response
    }

    /// Returns the user's name.
    async fn check(&self, headers: &HeaderMap) -> Result<&str, StatusCode> {
        let (name, password) = credentials(headers).ok_or(StatusCode::UNAUTHORIZED)?;
        let (name, user) = self.users.get_key_value(&*name).ok_or(StatusCode::UNAUTHORIZED)?;
        let offered = Some(digest(&[user.hash.as_str().as_bytes(), &password]));
        if *user.verified.lock() == offered {
            return Ok(name);
        }
        let _place = user.queue.places.try_acquire().map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
        let _turn = user.queue.turn.lock().await;
        // A browser sends its first requests together.
        if *user.verified.lock() != offered {
            self.verify(user.hash.clone(), password).await?;
            *user.verified.lock() = offered;
        }
        Ok(name)
    }

    async fn verify(&self, hash: Hash, password: Vec<u8>) -> Result<(), StatusCode> {
        let _place = self.queue.places.try_acquire().map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
        let _turn = self.queue.turn.lock().await;
        // The thread holds this turn, since it goes on when a client hangs up.
        let turn = self.turn.clone().lock_owned().await;
        let (sender, answer) = tokio::sync::oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let (_turn, started, is_right) = (turn, Instant::now(), hash.verify(&password));
            _ = sender.send(is_right);
            // Resting as long keeps wrong passwords to half a core.
            std::thread::sleep(if is_right { Default::default() } else { started.elapsed() });
        });
        if answer.await == Ok(true) { Ok(()) } else { Err(StatusCode::UNAUTHORIZED) }
    }
}

fn credentials(headers: &HeaderMap) -> Option<(String, Vec<u8>)> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let mut name = BASE64.decode(encoded.trim().as_bytes()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let password = name.split_off(name.iter().position(|byte| *byte == b':')?).split_off(1);
    Some((String::from_utf8(name).ok()?, password))
}
