//! Tells when the image that a setting pins is older than the default.

/// The version in an image's tag, such as `[1, 40, 0]` of `envoy:distroless-v1.40.0`.
fn version(image: &str) -> Option<Vec<u32>> {
    let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    let numbers = |part: &str| part.trim_start_matches('v').split('.').map(|it| it.parse().ok()).collect();
    tag.split(['-', '_']).filter(|part| part.contains('.')).find_map(numbers)
}

/// A tag with no version is never behind, and `3.7` stands for the newest 3.7.
pub fn is_behind(pinned: &str, default: &str) -> bool {
    version(pinned).zip(version(default)).is_some_and(|(pinned, mut default)| {
        default.truncate(pinned.len());
        pinned < default
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_older_version_is_behind() {
        for (pinned, expected) in [
            ("envoy:v1.39.9", true),
            ("mirror.test:5000/envoy:distroless-v1.40.1@sha256:00", true),
            ("envoy:v1.9-latest", true),
            ("envoy:v1.40.2", false),
            ("envoy:v1.40.10", false),
            ("envoy:v1.40-latest", false),
            ("envoy:20260101", false),
            ("envoy@sha256:1.2", false),
            ("mirror.test:1.2/envoy", false),
        ] {
            assert_eq!(is_behind(pinned, "envoyproxy/envoy:distroless-v1.40.2"), expected, "{pinned}");
        }
    }
}
