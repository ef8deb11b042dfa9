//! etcd and kube-apiserver, with RBAC and an audit log.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::etcd::{Backup, Etcd};
use crate::shared::{Cache, on_a_free_core};
use crate::{
    Api, CLASS, CONTROLLER, GatewayCrds, Port, Process, Ref, Scratch, chart, documents, eventually, net, output,
    program,
};

const USERS: usize = 512;

pub struct Cluster {
    /// A client with every permission.
    pub api: Api,
    server: Mutex<Option<Process>>,
    pub(crate) etcd: Mutex<Etcd>,
    pub(crate) certificate: String,
    pub port: Port,
    /// Where its operators serve xDS unless they are told otherwise. Of several, the first to ask gets the port.
    pub xds: Port,
    /// A random prefix of every token, so that the machine's other users cannot guess them.
    secret: String,
    next_user: AtomicUsize,
    options: ServerOptions,
    /// Each process that uses this cluster holds a clone, so that the pool can tell when the last one has exited.
    clients: Arc<()>,
    /// The offset in the audit log at which the current test's entries begin.
    audit_start: u64,
    scratch: Scratch,
}

/// Extra flags and environment variables for kube-apiserver.
#[derive(Default)]
pub(crate) struct ServerOptions {
    pub flags: Vec<String>,
    pub environment: Vec<(&'static str, &'static str)>,
}

/// A write request from an operator, whether or not it succeeded.
#[derive(Debug)]
pub struct AuditedWrite {
    pub user: String,
    pub path: String,
    pub at: Timestamp,
}

impl AuditedWrite {
    pub fn is_lease(&self) -> bool {
        self.path.contains("/leases")
    }
}

impl Cluster {
    /// Starts a cluster with troupe's CRDs and roles, Gateway API's CRDs and a GatewayClass.
    pub fn for_troupe(binary: &Path, crds: GatewayCrds) -> Result<Self> {
        let cluster = Self::start(&[])?;
        cluster.install_gateway(binary, crds)?;
        Ok(cluster)
    }

    /// Starts a cluster with troupe's roles and no CRDs. `flags` are for kube-apiserver.
    ///
    /// A start takes seconds of CPU time, so most tests borrow a [`PooledCluster`](crate::PooledCluster) instead.
    pub fn start(flags: &[&str]) -> Result<Self> {
        let flags = flags.iter().map(|flag| (*flag).into()).collect();
        let cluster = Self::start_on(Etcd::start()?, ServerOptions { flags, ..ServerOptions::default() })?;
        cluster.grant_roles(&[])?;
        Ok(cluster)
    }

    pub(crate) fn start_on(etcd: Etcd, options: ServerOptions) -> Result<Self> {
        let (scratch, port, etcd) = (Scratch::new()?, Port::reserve()?, Mutex::new(etcd));

        let (certificate, key) = net::certificate()?;
        scratch.write("server.crt", &certificate)?;
        scratch.write("server.key", key)?;
        let secret = format!("{:032x}", fastrand::u128(..));
        let operators = (0..USERS).map(|number| (format!("troupe-{number}"), "troupe"));
        let users = operators.chain([("admin".into(), "system:masters"), ("nobody".into(), "nobodies")]);
        scratch.write(
            "tokens.csv",
            users.map(|(user, group)| format!("{secret}-{user},{user},{user},{group}\n")).collect::<String>(),
        )?;
        let writes = json!({"level": "Metadata", "userGroups": ["troupe", "system:serviceaccounts"], "verbs": ["create", "update", "patch", "delete"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseComplete"], "rules": [writes]});
        scratch.write("audit.json", policy.to_string())?;

        let api = Api::new(format!("https://{port}"), &certificate, format!("{secret}-admin"))?;
        let (server, next_user, clients, audit_start) = Default::default();
        let cluster = Self {
            api,
            server,
            etcd,
            certificate,
            port,
            xds: Port::reserve()?,
            secret,
            next_user,
            options,
            clients,
            audit_start,
            scratch,
        };
        cluster.start_api_server()?;
        Ok(cluster)
    }

    /// Starts a program that talks to this cluster. `log` names a file in the cluster's temporary folder.
    pub(crate) fn start_client(&self, command: &mut Command, log: &str) -> Result<Process> {
        let mut process = Process::start(command, self.scratch.path(log))?;
        process.cluster_guard = Some(self.clients.clone());
        Ok(process)
    }

    pub(crate) fn has_clients(&self) -> bool {
        Arc::strong_count(&self.clients) > 1
    }

    pub(crate) fn is_running(&self) -> bool {
        self.server.lock().is_some()
    }

    /// Hides the audit entries so far, and drops the discovery caches of kubectl and helm.
    pub(crate) fn forget_history(&mut self) -> Result<()> {
        self.audit_start = std::fs::metadata(self.scratch.path("audit.log"))?.len();
        if self.scratch.path("home").exists() {
            std::fs::remove_dir_all(self.scratch.path("home"))?;
        }
        Ok(())
    }

    pub fn back_up(&self) -> Result<Backup> {
        self.etcd.lock().back_up()
    }

    /// Restores etcd from a backup, which also takes its revision back.
    pub fn restore(&self, backup: &Backup) -> Result<()> {
        self.stop_api_server();
        self.etcd.lock().restore(backup)?;
        self.start_api_server()
    }

    pub fn stop_api_server(&self) {
        *self.server.lock() = None;
    }

    pub fn start_api_server(&self) -> Result<()> {
        let mut server = Command::new(program("kube-apiserver")?);
        server.current_dir(self.scratch.path("")).envs(self.options.environment.iter().copied());
        server.args(&self.options.flags).args([
            &format!("--etcd-servers={}", self.etcd.lock().url()),
            &format!("--secure-port={}", self.port.number),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.96.0.0/16",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=server.crt",
            "--service-account-signing-key-file=server.key",
            "--disable-admission-plugins=ServiceAccount",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--audit-policy-file=audit.json",
            "--audit-log-path=audit.log",
        ]);
        // Starting takes a whole core, so concurrent starts are limited. The number of running servers is not.
        let server = on_a_free_core(|| {
            let mut server = Process::start(&mut server, self.scratch.path("kube-apiserver.log"))?;
            server.wait_until_up(|| {
                self.api.read("/readyz").and_then(|_| self.api.get(&Ref::new("Namespace", "", "default"))).map(drop)
            })?;
            anyhow::Ok(server)
        })?;
        *self.server.lock() = Some(server);
        Ok(())
    }

    pub fn install_gateway(&self, binary: &Path, crds: GatewayCrds) -> Result<()> {
        self.install_crds(&[crds.manifests()?, printed_crds(binary, "gateway,guard")?].concat())?;
        self.api
            .apply(&Ref::new("GatewayClass", "", CLASS).manifest(json!({"spec": {"controllerName": CONTROLLER}})))?;
        Ok(())
    }

    /// Installs the CRDs and roles of a module that is off by default.
    pub fn install_module(&self, binary: &Path, module: &str) -> Result<()> {
        self.grant_roles(&[&format!("--set=modules.{module}=true")])?;
        self.install_crds(&printed_crds(binary, module)?)
    }

    /// Applies CRDs, and waits until they are served.
    pub fn install_crds(&self, crds: &[Value]) -> Result<()> {
        crds.iter().try_for_each(|crd| self.api.apply(crd).map(drop))?;
        self.wait_until_served(crds)
    }

    pub(crate) fn wait_until_served(&self, crds: &[Value]) -> Result<()> {
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let served = spec["versions"].as_array().into_iter().flatten().find(|version| version["served"] == true);
            let parts = [&spec["group"], &served.unwrap_or(&Value::Null)["name"], &spec["names"]["plural"]];
            let path = format!("/apis/{}", parts.map(|part| part.as_str().unwrap_or_default()).join("/"));
            eventually(&path, || self.api.read(&path))?;
        }
        Ok(())
    }

    /// Creates a namespace with a fresh name.
    pub fn namespace(&self, prefix: &str) -> Result<String> {
        let name = format!("{prefix}-{:06x}", fastrand::u32(..1 << 24));
        self.api.create(&Ref::new("Namespace", "", &name).manifest(json!({})))?;
        Ok(name)
    }

    /// Returns a new user name with troupe's roles, so that the audit log can tell replicas apart.
    pub fn new_operator(&self) -> String {
        format!("troupe-{}", self.next_user.fetch_add(1, Ordering::Relaxed) % USERS)
    }

    /// Writes a kubeconfig for `admin`, `nobody` or an operator. It points at `relay` if one is given.
    pub fn kubeconfig(&self, user: &str, relay: Option<&str>) -> Result<PathBuf> {
        self.kubeconfig_with(user, &format!("{}-{user}", self.secret), relay)
    }

    pub fn kubeconfig_with(&self, user: &str, token: &str, relay: Option<&str>) -> Result<PathBuf> {
        let url = relay.map_or_else(|| format!("https://{}", self.port), String::from);
        let authority = self.scratch.path("server.crt");
        let server = json!({"server": url, "certificate-authority": authority, "tls-server-name": "localhost"});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "testbed",
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": user, "namespace": "default"}}],
            "clusters": [{"name": "testbed", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}}],
        });
        // The file is renamed into place, because another test may be reading it.
        let (draft, path) = (
            format!("{:x}", fastrand::u64(..)),
            format!("{user}{}.kubeconfig", relay.and_then(|url| url.rsplit(':').next()).unwrap_or_default()),
        );
        std::fs::rename(self.scratch.write(&draft, config.to_string())?, self.scratch.path(&path))?;
        Ok(self.scratch.path(&path))
    }

    /// Runs helm or kubectl as the administrator, and returns what it printed.
    pub fn run(&self, name: &str, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(program(name)?);
        command.env_clear().env("HOME", self.scratch.path("home")).env("KUBECONFIG", self.kubeconfig("admin", None)?);
        output(command.args(arguments))
    }

    /// Starts the garbage collector and the namespace controller. Install CRDs first, because they discover new kinds
    /// slowly.
    pub fn collect_garbage(&self) -> Result<Process> {
        self.run_controllers(&["garbage-collector", "namespace"])
    }

    /// Starts kube-controller-manager with only these controllers.
    pub fn run_controllers(&self, names: &[&str]) -> Result<Process> {
        let names: Vec<_> = names.iter().map(|name| format!("{name}-controller")).collect();
        let mut command = Command::new(program("kube-controller-manager")?);
        command.arg("--kubeconfig").arg(self.kubeconfig("admin", None)?);
        command.args(["--leader-elect=false", "--secure-port=0", &format!("--controllers={}", names.join(","))]);
        self.start_client(&mut command, "kube-controller-manager.log")
    }

    /// Starts a real client-go leader elector for the Lease `namespace/name`, with a lease duration of 12 seconds.
    pub fn start_go_elector(&self, namespace: &str, name: &str) -> Result<Process> {
        let mut command = Command::new(program("kube-controller-manager")?);
        command.arg("--kubeconfig").arg(self.kubeconfig("admin", None)?).args([
            "--secure-port=0",
            "--controllers=ttl-controller",
            &format!("--leader-elect-resource-namespace={namespace}"),
            &format!("--leader-elect-resource-name={name}"),
            "--leader-elect-lease-duration=12s",
            "--leader-elect-renew-deadline=10s",
            "--leader-elect-retry-period=500ms",
            "--v=4",
        ]);
        self.start_client(&mut command, &format!("elector-{:x}.log", fastrand::u32(..)))
    }

    /// Every write request from an operator, in order.
    pub fn audit(&self) -> Result<Vec<AuditedWrite>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Entry {
            user: Value,
            #[serde(rename = "requestURI")]
            uri: String,
            request_received_timestamp: Timestamp,
        }

        let mut file = File::open(self.scratch.path("audit.log"))?;
        file.seek(SeekFrom::Start(self.audit_start))?;
        let log = std::io::read_to_string(file)?;
        let complete = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let entries = complete.map(|line| {
            let Entry { user, uri, request_received_timestamp: at } = serde_json::from_str(line)?;
            let path = uri.split('?').next().unwrap_or_default().into();
            Ok(AuditedWrite { user: user["username"].as_str().unwrap_or_default().into(), path, at })
        });
        entries.collect()
    }

    /// Lets the operators do anything, for a controller other than troupe.
    pub fn grant_everything(&self) -> Result<()> {
        self.bind("ClusterRole", "", "cluster-admin")
    }

    /// Binds the chart's roles to the operators, so that every test also shows that those roles are enough.
    pub fn grant_roles(&self, values: &[&str]) -> Result<()> {
        static RENDERED: Cache<Vec<Value>> = Cache::new();
        let roles = RENDERED.get_or_make(format!("{values:?}"), || {
            let mut objects = documents(&chart::render("troupe", "default", values)?)?;
            objects.retain(|object| object["kind"] == "Role" || object["kind"] == "ClusterRole");
            Ok(objects)
        })?;
        for role in roles {
            self.api.apply(&role)?;
            let text = |pointer| role.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            self.bind(text("/kind"), text("/metadata/namespace"), text("/metadata/name"))?;
        }
        Ok(())
    }

    /// Makes a service account with a ClusterRole of these rules, and returns its token.
    pub fn account(&self, namespace: &str, name: &str, rules: Value) -> Result<String> {
        self.api.apply(&Ref::new("ServiceAccount", namespace, name).manifest(json!({})))?;
        self.api.apply(&Ref::new("ClusterRole", "", name).manifest(json!({"rules": rules})))?;
        self.api.apply(&Ref::new("ClusterRoleBinding", "", name).manifest(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
        })))?;
        self.api.token(namespace, name, None)
    }

    fn bind(&self, kind: &str, namespace: &str, role: &str) -> Result<()> {
        let binding = Ref::new(&format!("{kind}Binding"), namespace, &format!("operators-{role}")).manifest(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
            "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": "troupe"}],
        }));
        self.api.apply(&binding).map(drop)
    }
}

/// What `troupe crds` prints.
pub fn printed_crds(binary: &Path, modules: &str) -> Result<Vec<Value>> {
    static PRINTED: Cache<Vec<Value>> = Cache::new();
    PRINTED.get_or_make(format!("{binary:?} {modules}"), || {
        documents(&output(Command::new(binary).args(["crds", "--namespace=default", "--modules", modules]))?)
    })
}
