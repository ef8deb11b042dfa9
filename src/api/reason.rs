//! The reasons that troupe gives for problems, in conditions and Events. Their names are an interface.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The object, or a part of it, has no effect.
    Refused,
    Warning,
}

macro_rules! reasons {
    ($($severity:ident: [$($reason:ident,)+])+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            $($($reason,)+)+
        }

        impl Reason {
            pub fn as_str(self) -> &'static str {
                match self {
                    $($(Self::$reason => stringify!($reason),)+)+
                }
            }

            pub fn parse(text: &str) -> Option<Self> {
                [$($(Self::$reason,)+)+].into_iter().find(|reason| reason.as_str() == text)
            }

            /// How `troupe render` and `troupe plan` grade an Event with this reason.
            pub fn severity(self) -> Severity {
                match self {
                    $($(Self::$reason)|+ => Severity::$severity,)+
                }
            }
        }
    };
}

reasons! {
    Refused: [
        ApplyingCertificateSecretFailed, Conflict, Conflicted, ConflictingSecretExists,
        EnsuringManagedResourcesFailed, FailedMount, FailedToCreateSecret, FailedUpdateOrCreateExternalDNSResources,
        FailedUpdateOrCreateIngressBackend, FailedUpdateOrCreatePlaceholderPodDeployment, FailedUpdateOrCreateSPC,
        FailedUpdateUpstreamCertRef, HostnameConflict, IngressClassCollision, Invalid, InvalidAddress,
        InvalidAnnotation, InvalidCACertificateKind, InvalidCACertificateRef, InvalidCertificate,
        InvalidClientCertificateRef, InvalidCredentials, InvalidEndpoint, InvalidIdentity, InvalidInput, InvalidKind,
        InvalidParameters, InvalidPlugin, InvalidRouteKinds, InvalidSpec, MountRotationFailed, NameCollision,
        NoResources, PolicyNotApplied, ProtocolConflict, Rejected, SecretRotationFailed, SyncFailed, TooManyCollisions,
        UnsupportedValue, WriteFailed,
    ]
    // What is missing is often created after the object that names it, as a certificate is issued after its Ingress.
    Warning: [
        AddressNotAssigned, AddressNotUsable, BackendNotFound, BehavesDifferently, CertificateExpired, CertificateForOtherNames,
        CertificateNotYetValid, Clash, Disabled, Forbidden, IgnoredAnnotation, InvalidCertificateRef, ListenerNotServed,
        ListenersNotValid, LiteralWildcard, MissingSetting, NamespaceChanged, NamespaceExcluded, NeedsRecreation,
        NoCa, NoCaBundle, NoDeployment, NoHostname, NoInstances, NoMatchingListenerHostname, NoMatchingParent,
        NoPolicyApi, NoProxy, NoService, NoValidCACertificate, NotAllowed, NotAllowedByListeners, OutOfSync,
        ParentNotAccepted, ParentNotFound, Pending, PluginConfigNotFound, PortUnavailable, RefNotPermitted,
        ResourceSyncAbort, RotationStalled, SecretNotFound, Shadowed, SharedServiceAccount, TargetNotFound,
        Unreadable, UnsupportedAddress, UnsupportedAnnotation, UnsupportedField, UnsupportedProtocol, WaitingForLease,
        WorkloadNeedsUpdate, WrongCaBundle,
    ]
}
