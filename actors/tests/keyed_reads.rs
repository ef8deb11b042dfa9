//! A keyed subscription reports exactly the keys whose reads have changed.

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{
    Cache, Error, Handle, Index, Key, KeyedReads, Kind, Needs, Object, Operator, Resource, Runnable, TestHarness, View,
};

#[derive(PartialEq, Deserialize)]
struct Route {
    host: String,
    port: u16,
}

impl Resource for Route {
    const KIND: Kind = Kind::global("test/v1", "Route", "routes");
}

const BY_HOST: Index<Object<Route>> = Index::new("host", |route| vec![Key::global(&route.host)]);

#[derive(PartialEq, Deserialize)]
struct Secret {
    password: String,
}

impl Resource for Secret {
    const KIND: Kind = Kind::global("test/v1", "Secret", "secrets");
    const CACHE: Cache = Cache::OnDemand;
}

/// Declares the kinds and the index that the tests read.
struct Declarations;

impl Runnable for Declarations {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.watch::<Route>().index(&BY_HOST).watch::<Secret>();
    }

    fn start(self, _: Handle) -> Result<(), Error> {
        Ok(())
    }
}

/// A harness with one keyed subscription.
struct TestEnv {
    harness: TestHarness,
    reads: KeyedReads<&'static str>,
}

const NONE: [&str; 0] = [];

impl TestEnv {
    /// Starts with the routes `a` and `b`, on the hosts `a.com` and `b.com`.
    fn new() -> Self {
        let mut harness = TestHarness::new(Operator::new("test").runnable(Declarations)).expect("valid declarations");
        let mut env = Self { reads: harness.subscribe_by_key(), harness };
        env.put_route("a", "a.com", 80);
        env.put_route("b", "b.com", 80);
        env
    }

    fn put_route(&mut self, name: &str, host: &str, port: u16) {
        let route =
            json!({"apiVersion": "test/v1", "kind": "Route", "metadata": {"name": name}, "host": host, "port": port});
        self.harness.put(&route).expect("valid JSON");
    }

    fn put_secret(&mut self, name: &str, password: &str) {
        let secret =
            json!({"apiVersion": "test/v1", "kind": "Secret", "metadata": {"name": name}, "password": password});
        self.harness.put(&secret).expect("valid JSON");
    }

    fn read<T>(&mut self, key: &'static str, read: impl Fn(&View<'_>) -> T) -> T {
        self.harness.read_by_key(&mut self.reads, |keyed| keyed.read(&key, &read))
    }

    /// Subscribes `key` to the route called `name`, and returns that route's port.
    fn read_route(&mut self, key: &'static str, name: &str) -> Option<u16> {
        self.read(key, |view| view.get::<Route>(&Key::global(name)).map(|route| route.port))
    }

    /// Subscribes the key `host` to the names of that host's routes, and returns them.
    fn read_host(&mut self, host: &'static str) -> Vec<String> {
        self.read(host, |view| view.keys(&BY_HOST, &Key::global(host)).map(Key::to_string).collect())
    }

    fn forget(&mut self, key: &'static str) {
        self.harness.read_by_key(&mut self.reads, |keyed| keyed.forget(&key));
    }

    fn take_stale(&mut self) -> Vec<&'static str> {
        self.harness.read_by_key(&mut self.reads, |keyed| keyed.take_stale())
    }
}

#[test]
fn only_the_key_that_read_a_changed_object_is_stale() {
    let mut env = TestEnv::new();
    assert_eq!([env.read_route("first", "a"), env.read_route("second", "b")], [Some(80); 2]);
    assert_eq!(env.take_stale(), NONE);

    env.put_route("b", "b.com", 81);
    assert_eq!(env.take_stale(), ["second"]);
    assert_eq!(env.read_route("second", "b"), Some(81));
    assert_eq!(env.take_stale(), NONE);
}

#[test]
fn a_key_is_stale_once_after_each_series_of_changes() {
    let mut env = TestEnv::new();
    for ports in [81..85, 85..89] {
        env.read_route("first", "a");
        ports.for_each(|port| env.put_route("a", "a.com", port));
        assert_eq!(env.take_stale(), ["first"]);
    }
}

#[test]
fn a_new_read_replaces_the_earlier_reads_of_its_key() {
    let mut env = TestEnv::new();
    env.read_route("first", "a");
    env.read_route("first", "b");
    env.put_route("a", "a.com", 81);
    assert_eq!(env.take_stale(), NONE);
}

#[test]
fn a_forgotten_key_does_not_become_stale() {
    let mut env = TestEnv::new();
    env.read_route("forgotten", "a");
    env.read_route("kept", "a");
    env.forget("forgotten");
    env.put_route("a", "a.com", 81);
    assert_eq!(env.take_stale(), ["kept"]);
}

#[test]
fn forgetting_a_stale_key_does_not_make_the_next_new_key_stale() {
    let mut env = TestEnv::new();
    env.read_route("forgotten", "a");
    env.put_route("a", "a.com", 81);
    env.forget("forgotten");
    env.read_route("new", "b");
    assert_eq!(env.take_stale(), NONE);
}

#[test]
fn a_key_that_read_an_on_demand_object_is_read_again_after_the_fetch() {
    let mut env = TestEnv::new();
    env.put_secret("login", "one");
    env.read_route("unrelated", "a");

    // Reads `new_keys` and every stale key as a runnable would, and returns each read in order.
    let sync = |env: &mut TestEnv, mut new_keys: Vec<&'static str>| {
        let mut reads = Vec::new();
        env.harness.read_by_key(&mut env.reads, |keyed| {
            for key in keyed.take_stale().into_iter().chain(new_keys.drain(..)) {
                let password = keyed.read(&key, |view| Some(view.get::<Secret>(&Key::global(key))?.password.clone()));
                reads.push((key, password));
            }
        });
        reads
    };
    assert_eq!(sync(&mut env, vec!["login"]), [("login", None), ("login", Some("one".into()))]);
    assert_eq!(sync(&mut env, vec![]), []);

    env.put_secret("login", "two");
    assert_eq!(sync(&mut env, vec![]), [("login", None), ("login", Some("two".into()))]);
}

#[test]
fn a_read_of_keys_is_stale_when_an_object_joins_the_term() {
    let mut env = TestEnv::new();
    assert_eq!([env.read_host("a.com"), env.read_host("b.com")], [["a"], ["b"]]);
    env.put_route("c", "a.com", 80);
    assert_eq!(env.take_stale(), ["a.com"]);
    assert_eq!(env.read_host("a.com"), ["a", "c"]);
}

#[test]
fn a_read_of_keys_is_stale_when_an_object_leaves_the_term() {
    let mut env = TestEnv::new();
    assert_eq!([env.read_host("a.com"), env.read_host("b.com")], [["a"], ["b"]]);

    env.put_route("a", "other.com", 80);
    assert_eq!(env.take_stale(), ["a.com"]);
    assert_eq!(env.read_host("a.com"), NONE);

    env.harness.remove::<Route>(&Key::global("b"));
    assert_eq!(env.take_stale(), ["b.com"]);
    assert_eq!(env.read_host("b.com"), NONE);
}

#[test]
fn a_read_of_keys_is_not_stale_when_a_member_is_edited() {
    let mut env = TestEnv::new();
    env.read_host("a.com");
    env.read("values", |view| view.find(&BY_HOST, &Key::global("a.com")).count());
    env.put_route("a", "a.com", 81);
    assert_eq!(env.take_stale(), ["values"]);
}
