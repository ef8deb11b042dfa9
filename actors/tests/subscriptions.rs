//! Every read is a subscription: exactly the keys that read something run again when it changes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use troupe_actors::{
    Cache, Derived, Index, Key, Kind, Needs, Operator, Plan, Reconciler, Resource, Status, TestHarness, View,
};

#[derive(PartialEq, Deserialize)]
struct Player {
    team: String,
    secret: Option<String>,
}

impl Resource for Player {
    const KIND: Kind = Kind::global("test/v1", "Player", "players");
}

#[derive(PartialEq, Deserialize)]
struct Team {
    colour: String,
}

impl Resource for Team {
    const KIND: Kind = Kind::global("test/v1", "Team", "teams");
}

#[derive(PartialEq, Deserialize)]
struct Secret {
    data: BTreeMap<String, String>,
}

impl Resource for Secret {
    const KIND: Kind = Kind::global("test/v1", "Secret", "secrets");
    const CACHE: Cache = Cache::OnDemand;
}

#[derive(PartialEq)]
struct Shirt {
    team: Key,
    colour: String,
}

impl Derived for Shirt {}

const BY_TEAM: Index<Shirt> = Index::new("team", |shirt| vec![shirt.team.clone()]);

struct Players;

impl Reconciler for Players {
    type Object = Player;
    const NAME: &str = "player";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.watch::<Team>().watch::<Secret>().publish::<Shirt>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(player) = view.get::<Player>(key) else { return plan };
        assert!(player.team != "panic");
        if let Some(team) = view.get::<Team>(&Key::global(&player.team)) {
            plan.publish(key.clone(), Shirt { team: team.key.clone(), colour: team.colour.clone() });
        }
        if let Some(name) = &player.secret {
            match view.get::<Secret>(&Key::global(name)) {
                Some(secret) => plan.status(Status::new().field("pin", &secret.data["pin"])),
                None => plan.hold_finalizer("test/acted-on-absence"),
            };
        }
        plan
    }
}

struct Teams;

impl Reconciler for Teams {
    type Object = Team;
    const NAME: &str = "team";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Shirt>().index(&BY_TEAM).status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        plan.status(Status::new().field("size", view.count(&BY_TEAM, key)));
        plan
    }
}

fn object(kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"], fields["metadata"]) = ("test/v1".into(), kind.into(), json!({"name": name}));
    fields
}

/// Puts the objects, and returns the runs that they cause.
fn after(harness: &mut TestHarness, objects: &[(&str, &str, Value)]) -> Vec<String> {
    for (kind, name, fields) in objects {
        harness.put(&object(kind, name, fields.clone())).expect("valid JSON");
    }
    harness.settle()
}

/// The reconciler that reads the derived values is added first, so that only the barrier can make it run last.
fn league() -> TestHarness {
    let mut harness = TestHarness::new(Operator::new("test").reconciler(Teams).reconciler(Players)).expect("no cycle");
    let objects = [
        ("Team", "red", json!({"colour": "red"})),
        ("Player", "ann", json!({"team": "red"})),
        ("Player", "bob", json!({"team": "blue"})),
    ];
    assert_eq!(after(&mut harness, &objects), ["player ann", "player bob", "team red"]);
    harness
}

fn size(harness: &TestHarness, team: &str) -> Value {
    harness.status::<Team>(&Key::global(team))["size"].clone()
}

#[test]
fn a_read_of_something_absent_is_woken_when_it_appears() {
    let mut league = league();
    assert_eq!(after(&mut league, &[("Team", "blue", json!({"colour": "blue"}))]), ["player bob", "team blue"]);
    assert_eq!(size(&league, "blue"), 1);
}

#[test]
fn a_change_outside_the_projection_causes_no_run() {
    assert_eq!(after(&mut league(), &[("Team", "red", json!({"colour": "red", "status": {"size": 1}}))]), [""; 0]);
}

#[test]
fn a_key_is_no_longer_woken_by_what_it_has_stopped_reading() {
    let mut league = league();
    assert_eq!(after(&mut league, &[("Player", "ann", json!({"team": "none"}))]), ["player ann", "team red"]);
    assert_eq!(size(&league, "red"), 0);
    assert_eq!(after(&mut league, &[("Team", "red", json!({"colour": "pink"}))]), ["team red"]);
}

#[test]
fn many_changes_to_a_key_are_one_run_and_an_equal_derived_value_is_no_change() {
    let edits: Vec<_> =
        (0..100).map(|n| ("Player", "ann", json!({"team": if n % 2 == 0 { "blue" } else { "red" }}))).collect();
    assert_eq!(after(&mut league(), &edits), ["player ann"]);
}

#[test]
fn deleting_an_object_removes_its_derived_values_and_subscriptions() {
    let mut league = league();
    league.remove::<Player>(&Key::global("ann"));
    assert_eq!(league.settle(), ["player ann", "team red"]);
    assert_eq!(size(&league, "red"), 0);
    assert_eq!(after(&mut league, &[("Team", "red", json!({"colour": "pink"}))]), ["team red"]);
}

#[test]
fn a_key_that_panics_or_stops_decoding_keeps_its_derived_values() {
    for broken in [json!({"team": "panic"}), json!({"team": 7})] {
        let mut league = league();
        assert_eq!(after(&mut league, &[("Player", "ann", broken)]), ["player ann"]);
        assert_eq!(size(&league, "red"), 1);
    }
}

#[test]
fn an_unknown_read_discards_the_plan_and_only_a_known_absence_is_acted_on() {
    let (mut league, ann) = (league(), Key::global("ann"));
    let objects =
        [("Secret", "s", json!({"data": {"pin": "1"}})), ("Player", "ann", json!({"team": "red", "secret": "s"}))];
    assert_eq!(after(&mut league, &objects), ["player ann", "player ann"]);
    assert_eq!(league.status::<Player>(&ann), json!({"pin": "1"}));

    assert_eq!(after(&mut league, &[("Secret", "s", json!({"data": {"pin": "2"}}))]), ["player ann", "player ann"]);
    assert_eq!(league.status::<Player>(&ann), json!({"pin": "2"}));
    league.remove::<Secret>(&Key::global("s"));
    assert_eq!(league.settle(), ["player ann", "player ann: patch Player ann"]);
}

#[test]
fn a_reconciler_that_reads_what_it_publishes_is_rejected() {
    #[derive(PartialEq, Deserialize)]
    struct Captain {}

    impl Resource for Captain {
        const KIND: Kind = Player::KIND;
        const CACHE: Cache = Cache::Labelled(Cow::Borrowed("captain"));
    }

    struct Circular;

    impl Reconciler for Circular {
        type Object = Captain;
        const NAME: &str = "circular";

        fn needs(&self, needs: &mut Needs<'_>) {
            needs.read::<Shirt>().publish::<Shirt>();
        }

        fn reconcile(&self, _: &Key, _: &View<'_>) -> Plan {
            Plan::new()
        }
    }

    let error = TestHarness::new(Operator::new("test").reconciler(Circular)).err().map(|error| error.to_string());
    assert_eq!(error.as_deref(), Some("reconciler circular depends on facts that it publishes"));
}
