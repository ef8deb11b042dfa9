//! Chooses the name of an NginxIngressController's objects, `PREFIX-NUMBER`. A running controller keeps its name,
//! because a new Service would get a new load balancer address.

use troupe_actors::{Index, Key, Needs, Object, Ownership, View};

use super::render::NginxObjects;
use super::spec::{DEFAULT_CLASS, DEFAULT_NAME, Nginx};
use crate::api::ingress::IngressClass;
use crate::api::{Problem, Reason};
use crate::app_routing::kinds;
use crate::app_routing::live::Deployment;
use crate::config::AppRoutingSettings;

const NUMBERS: u8 = 5;

const BY_TERM: Index<Object<Nginx>> = Index::new("term", |nginx| terms(nginx).into());

/// The index terms that find other controllers with the same IngressClass, and with the same name prefix.
fn terms(Nginx { spec, .. }: &Nginx) -> [Key; 2] {
    [Key::new("class", &spec.ingress_class_name), Key::new("prefix", &spec.controller_name_prefix)]
}

pub fn needs(needs: &mut Needs<'_>) {
    needs.index(&BY_TERM);
}

fn is_default(nginx: &Object<Nginx>) -> bool {
    nginx.key.name() == "default" && *nginx.spec.ingress_class_name == *DEFAULT_CLASS
}

fn is_older(one: &Object<Nginx>, other: &Object<Nginx>) -> bool {
    (one.meta.created, &one.key) < (other.meta.created, &other.key)
}

pub struct Naming {
    pub name: String,
    pub number: u8,
    controller_class: String,
    /// Whether this controller owns its IngressClass, or is about to create it.
    pub holds_class: bool,
    /// Whether the default IngressClass was made by somebody else. nginx then serves it, and troupe does not write it.
    pub borrows_class: bool,
    /// False until the number is recorded in `status.collisionCount`. No object is applied before that.
    pub is_settled: bool,
    pub problem: Option<Problem>,
}

impl Naming {
    pub fn of(nginx: &Object<Nginx>, settings: &AppRoutingSettings, view: &View<'_>) -> Self {
        let (class, number) = (Key::global(&nginx.spec.ingress_class_name), nginx.status.collision_count.unwrap_or(0));
        let live = view.get::<IngressClass>(&class).map(|class| &*class.spec.controller);
        let mut controller_class = format!("approuting.kubernetes.azure.com/{}", nginx.key.name());
        controller_class.truncate(controller_class.floor_char_boundary(250));
        let mut naming = Self {
            name: String::new(),
            number,
            controller_class,
            holds_class: true,
            borrows_class: false,
            is_settled: true,
            problem: None,
        };
        if is_default(nginx) {
            // An IngressClass's `controller` is immutable, and early installations have another value.
            let running = Deployment::at(view, &Key::new(&settings.namespace, DEFAULT_NAME));
            let inherited = live.or_else(|| running?.values_of("--controller-class=").next());
            (naming.name, naming.controller_class) =
                (DEFAULT_NAME.into(), inherited.map_or(format!("{DEFAULT_CLASS}/nginx"), String::from));
        } else {
            naming.renumber(nginx, number);
        }

        let conflicting =
            || view.find(&BY_TERM, &terms(nginx)[0]).map(|(_, other)| other).filter(|other| other.key != nginx.key);
        naming.holds_class = match view.ownership(kinds::INGRESS_CLASS, &class) {
            Ownership::Controlled => true,
            Ownership::Foreign if is_default(nginx) => {
                naming.borrows_class =
                    !live.is_some_and(|controller| controller.starts_with("approuting.kubernetes.azure.com/"));
                naming.borrows_class
            }
            Ownership::Foreign => false,
            Ownership::Orphaned => live == Some(&naming.controller_class),
            // The IngressClass does not exist. It goes to the controller whose nginx already serves it, or else to the
            // oldest.
            _ => match Deployment::serving(view, &settings.namespace, class.name())
                .next()
                .filter(|_| conflicting().next().is_some())
            {
                Some(running) => running.values_of("--controller-class=").any(|class| class == naming.controller_class),
                None => !conflicting().any(|other| is_older(other, nginx)),
            },
        };
        if !naming.holds_class {
            naming.problem = Some(Problem::new(
                Reason::IngressClassCollision,
                format!("IngressClass {class} belongs to somebody else"),
            ));
        } else if let Some(service) =
            view.controlled(kinds::SERVICE).into_iter().find(|key| key.namespace() != &*settings.namespace)
        {
            let message = format!(
                "It runs in {}, and would lose its address by moving to the operator's {}",
                service.namespace(),
                &*settings.namespace
            );
            naming.problem = Some(Problem::new(Reason::NamespaceChanged, message));
        } else if is_default(nginx) {
            naming.problem =
                naming.collision(nginx, settings, view, true).map(|why| Problem::new(Reason::NameCollision, why));
        } else if let Some(running) = naming.running_number(nginx, settings, view) {
            naming.renumber(nginx, running);
            naming.problem =
                naming.collision(nginx, settings, view, true).map(|why| Problem::new(Reason::NameCollision, why));
        } else {
            naming.claim(nginx, settings, view);
        }
        naming
    }

    pub fn objects<'a>(&'a self, nginx: &'a Object<Nginx>, settings: &'a AppRoutingSettings) -> NginxObjects<'a> {
        let key = Key::new(&settings.namespace, &self.name);
        NginxObjects {
            owner: nginx.key.name(),
            spec: &nginx.spec,
            key,
            controller_class: &self.controller_class,
            settings,
        }
    }

    fn renumber(&mut self, nginx: &Nginx, number: u8) {
        (self.name, self.number) = (format!("{}-{number}", nginx.spec.controller_name_prefix), number);
    }

    /// The number in the name of the controller's live objects. The Deployment is found by its arguments, which survive
    /// a restore that loses owner references and status.
    fn running_number(&self, nginx: &Nginx, settings: &AppRoutingSettings, view: &View<'_>) -> Option<u8> {
        let serving = Deployment::serving(view, &settings.namespace, &nginx.spec.ingress_class_name);
        let deployments =
            serving.filter(|live| live.values_of("--controller-class=").any(|class| class == self.controller_class));
        let mut keys = deployments.map(|live| &live.key).chain(view.controlled(kinds::SERVICE));
        keys.find_map(|key| {
            key.name().strip_prefix(&nginx.spec.controller_name_prefix)?.strip_prefix('-')?.parse().ok()
        })
    }

    fn collision(
        &self,
        nginx: &Object<Nginx>,
        settings: &AppRoutingSettings,
        view: &View<'_>,
        may_adopt: bool,
    ) -> Option<String> {
        let manifests = self.objects(nginx, settings).manifests();
        // Read every ownership before testing any, so that the objects that are not cached are fetched together.
        let ownerships: Vec<_> =
            manifests.iter().skip(1).map(|manifest| (manifest, manifest.ownership(view))).collect();
        let (taken, _) = ownerships.into_iter().find(|(_, ownership)| {
            *ownership == Ownership::Foreign || (*ownership == Ownership::Orphaned && !may_adopt)
        })?;
        Some(format!("{taken} already exists, and belongs to somebody else"))
    }

    /// Takes the first free number. If two controllers claim one at the same time, the newer moves to the next, and the
    /// older waits until it has.
    fn claim(&mut self, nginx: &Object<Nginx>, settings: &AppRoutingSettings, view: &View<'_>) {
        let claimed = nginx.status.collision_count;
        let conflicting = view.find(&BY_TERM, &terms(nginx)[1]).map(|(_, other)| other);
        let conflicting: Vec<_> = conflicting.filter(|other| other.key != nginx.key && !is_default(other)).collect();
        for number in claimed.filter(|number| *number < NUMBERS).unwrap_or(0)..NUMBERS {
            self.renumber(nginx, number);
            let (is_claimed, mut others) = (
                claimed == Some(number),
                conflicting.iter().filter(|other| other.status.collision_count == Some(number)),
            );
            let is_conflicting = others.clone().next().is_some();
            if !others.any(|other| !is_claimed || is_older(other, nginx))
                && self.collision(nginx, settings, view, is_claimed).is_none()
            {
                self.is_settled = is_claimed && !is_conflicting;
                return;
            }
        }
        let prefix = &nginx.spec.controller_name_prefix;
        let message = format!(
            "Each of the names from {prefix}-0 to {prefix}-{} is taken. Use another controllerNamePrefix",
            NUMBERS - 1
        );
        (self.number, self.problem) = (NUMBERS, Some(Problem::new(Reason::TooManyCollisions, message)));
    }
}
