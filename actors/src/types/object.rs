//! What reconcilers read: projections of Kubernetes objects, and derived values.

use std::any::Any;
use std::borrow::Cow;
use std::ops::Deref;

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::key::Key;
use super::kind::Kind;

/// The fields of a Kubernetes kind that an operator cares about.
///
/// It is decoded from the whole object, and only the fields that it names are cached. Readers run again when it
/// compares unequal, so a projection that leaves out `status` causes no run for a status change.
pub trait Resource: DeserializeOwned + PartialEq + Send + Sync + 'static {
    /// The kind that this is a projection of.
    const KIND: Kind;
    /// Other values of `apiVersion` with the same fields. They are tried in order if the cluster does not serve that of
    /// `KIND`.
    const OTHER_VERSIONS: &[&str] = &[];
    /// Which objects are cached.
    const CACHE: Cache = Cache::All;
    /// Whether a kind that the operator may not list counts as empty. Otherwise that is an error at start-up.
    const OPTIONAL: bool = false;
    /// Whether an object that stops decoding keeps its last good version. Kinds that grant access set this to `false`,
    /// so that such an object counts as absent.
    const KEEP_LAST_GOOD: bool = true;
    /// Whether a [paused](Meta::paused) object keeps the value it had before the pause, so that edits to it wait too.
    /// Never set this for a kind that grants access, or revoking the access would have no effect.
    const FROZEN_BY_PAUSE: bool = false;
    /// Whether readiness and leader election wait for this kind to be listed. Its readers always wait. Set it to
    /// `false` for a kind that can be listed only after this operator has repaired something, or start-up would
    /// deadlock.
    const AWAITED: bool = true;
}

/// How much of a kind is kept in memory.
///
/// A reconciler reads every cache the same way. On a cache miss, the runtime discards the plan, fetches the object and
/// runs the key again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cache {
    /// Every object.
    All,
    /// Objects that match a label selector. Others are fetched when read, and again every 30 s while something reads
    /// them. Only those that match are reconciled: one that loses its label runs a last time, if an operator is
    /// running.
    Labelled(Cow<'static, str>),
    /// Objects that match a field selector. Others count as absent.
    Selected(&'static str),
    /// Only names and versions. An object is fetched when read, and kept while something reads it. Use it for Secrets.
    OnDemand,
    /// Every object's metadata. The kind is not watched until the first read, which suits a large kind that few
    /// clusters need. It cannot be reconciled.
    Metadata,
    /// Each object that is read gets a watch of its own, so a role can grant it by name. Use it for a few objects. Only
    /// their readers wait for them, and [`View::try_get`](crate::View::try_get) tells why one cannot be read. Only keys
    /// from [`Needs::at_start`](crate::Needs::at_start) and [`keys_of`](crate::Needs::keys_of) are reconciled.
    Named,
    /// No objects. An object is fetched when read, and again every 30 s while something reads it. Use it for a reader
    /// that cannot wait for another projection of the kind to catch up. It cannot be reconciled.
    Unwatched,
}

impl Cache {
    pub(crate) fn is_listed_at_start(&self) -> bool {
        matches!(self, Self::All | Self::Labelled(_) | Self::Selected(_) | Self::OnDemand)
    }
}

/// The `Object` type of a reconciler that has no Kubernetes object. Its keys come from
/// [`Needs::at_start`](crate::Needs::at_start).
#[derive(PartialEq, serde::Deserialize)]
pub struct Nothing;

impl Resource for Nothing {
    const KIND: Kind = Kind::global("v1", "Nothing", "");
    const CACHE: Cache = Cache::Named;
}

/// Why it is not known whether an object exists.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    /// The cluster has no such kind.
    #[error("the cluster does not serve this kind")]
    NotServed,
    /// The operator's role does not allow it.
    #[error("{0}")]
    Forbidden(String),
    /// Every attempt to list the object has failed, or it does not decode.
    #[error("{0}")]
    Failed(String),
}

/// A value that is not a Kubernetes object: derived by a reconciler, or published by a [`Runnable`](crate::Runnable).
pub trait Derived: PartialEq + Send + Sync + 'static {}

/// The metadata that every cached object keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Meta {
    /// Tells this object from an earlier one of the same name.
    pub uid: Box<str>,
    /// `metadata.generation`, which counts changes to the spec. It is 0 for kinds that have none.
    pub generation: i64,
    /// When the object was created.
    pub created: Timestamp,
    /// Whether the object is only waiting for its finalizers.
    pub deleting: bool,
    /// When its deletion was requested: `metadata.deletionTimestamp`.
    pub deleted: Option<Timestamp>,
    /// Whether the object has the annotation `troupe.dev/paused: "true"`. Nothing is then written to it or on its
    /// behalf, and only its derived values are published. Deleting the object ends the pause.
    pub paused: bool,
    /// All of the object's finalizers, including those of other controllers.
    pub finalizers: Box<[Box<str>]>,
}

/// A cached object. It dereferences to its projection.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Object<R> {
    /// Its namespace and name.
    pub key: Key,
    /// Its metadata.
    pub meta: Meta,
    pub(crate) data: R,
}

impl<R> Deref for Object<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.data
    }
}

/// Anything that the store holds: an [`Object`] or a [`Derived`].
pub trait Stored: sealed::Value {}

impl<T: sealed::Value> Stored for T {}

pub(crate) use sealed::Value;

mod sealed {
    use super::*;

    pub trait Value: Any + Send + Sync {
        fn equals(&self, other: &dyn Value) -> bool;

        fn meta(&self) -> Option<&Meta> {
            None
        }

        fn meta_mut(&mut self) -> Option<&mut Meta> {
            None
        }
    }

    impl dyn Value {
        pub(crate) fn downcast<T: Any>(&self) -> Option<&T> {
            (self as &dyn Any).downcast_ref()
        }
    }

    impl<F: Derived> Value for F {
        fn equals(&self, other: &dyn Value) -> bool {
            other.downcast() == Some(self)
        }
    }

    impl<R: PartialEq + Send + Sync + 'static> Value for Object<R> {
        fn equals(&self, other: &dyn Value) -> bool {
            other.downcast() == Some(self)
        }

        fn meta(&self) -> Option<&Meta> {
            Some(&self.meta)
        }

        fn meta_mut(&mut self) -> Option<&mut Meta> {
            Some(&mut self.meta)
        }
    }
}
