//! The stamp: an annotation that says which generation of an AuthProxyWorkload a pod has. Changing it in a pod template
//! rolls the workload. It is a stored format, shared with cloud-sql-proxy-operator.

use super::spec::AuthProxyRef;
use crate::api::non_empty;
use crate::config::CloudSqlSettings;

pub const PREFIX: &str = "cloudsql.cloud.google.com/";
const DEFAULT_IMAGE: &str = "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.24.1";

pub struct Stamp<'a> {
    pub generation: i64,
    pub is_deletion: bool,
    /// The default image at the time of stamping. It is empty if the AuthProxyWorkload names an image.
    image: &'a str,
}

pub fn read(value: &str) -> Option<Stamp<'_>> {
    let (version, image) = value.split_once(',')?;
    let (generation, deletion) = version.split_once("-deleted-").unwrap_or((version, ""));
    Some(Stamp { generation: generation.parse().ok()?, is_deletion: !deletion.is_empty(), image })
}

impl AuthProxyRef<'_> {
    pub fn stamp_key(&self) -> String {
        format!("{PREFIX}{}", self.key.name())
    }

    /// The stamp's value. `default_image` comes from [`default_image`](Self::default_image).
    pub fn stamp(&self, default_image: &str) -> String {
        let image = if non_empty(&self.spec.proxy().image).is_some() { "" } else { default_image };
        match self.meta.deleted {
            Some(time) => format!("{}-deleted-{time:.0},{image}", self.meta.generation),
            None => format!("{},{image}", self.meta.generation),
        }
    }

    /// Whether the stamp `value` is up to date. Its image is compared only if the setting `cloudSql.image` is set, so
    /// that neither a takeover nor an upgrade of troupe restarts pods.
    pub fn is_current(&self, value: Option<&str>, settings: &CloudSqlSettings) -> bool {
        let (proxy, Some(stamp)) = (self.spec.proxy(), value.and_then(read)) else { return false };
        let has_own_image = non_empty(&proxy.image).is_some() || proxy.container.is_some() || self.meta.deleting;
        (stamp.generation, stamp.is_deletion) == (self.meta.generation, self.meta.deleting)
            && (has_own_image || settings.image.as_deref().is_none_or(|chosen| chosen == stamp.image))
    }

    /// The image for a proxy that names none. The stamp that a pod has `inherited` from its template decides first, so
    /// that a workload's pods get one image whichever release of troupe admits them.
    pub fn default_image<'a>(&self, inherited: Option<&'a str>, settings: &'a CloudSqlSettings) -> &'a str {
        let kept = inherited
            .and_then(read)
            .filter(|stamp| stamp.generation == self.meta.generation && !stamp.image.is_empty());
        kept.map(|stamp| stamp.image).or(settings.image.as_deref()).unwrap_or(DEFAULT_IMAGE)
    }
}
