//! What the parts of one Ingress's translation share.

use troupe_actors::{Key, Object, Resource, View};

use super::class::NginxClass;
use super::config_map::ControllerConfig;
use super::ingress::Terms;
use super::snippet::{Context, Effects, could_restrict, overwritten_headers};
use super::values::Values;
use super::variables::Variables;
use crate::api::core::ConfigMap;
use crate::api::document::Strings;
use crate::api::ingress::Ingress;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{AttachedPolicy, Rule};

pub struct Translator<'a> {
    pub view: &'a View<'a>,
    pub ingress: &'a Object<Ingress>,
    pub values: &'a Values,
    pub class: &'a NginxClass,
    pub config: &'a ControllerConfig,
    pub terms: Terms<'a>,
    /// Whether the engine can do all that nginx does. If not, it is spared what the Ingress does not ask for.
    pub can_process: bool,

    pub rules: Vec<Rule>,
    pub policies: Vec<AttachedPolicy>,
    pub granted: Vec<Key>,
    pub problems: Vec<Problem>,
}

impl<'a> Translator<'a> {
    pub fn key(&self) -> &'a Key {
        &self.ingress.key
    }

    pub fn referrer(&self) -> (troupe_actors::Kind, &'a str) {
        (Ingress::KIND, self.key().namespace())
    }

    pub fn note(&mut self, problem: Problem) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Notes a problem that keeps nothing from being served.
    pub fn or_note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.note(problem)).ok()
    }

    /// Tells the Ingress's owner where its requests are treated otherwise than by nginx.
    pub fn differs(&mut self, how: impl Into<String>) {
        self.note(Problem::new(Reason::BehavesDifferently, how));
    }

    /// The object that an annotation of the Ingress at `owner` names, as `NAME` or `NAMESPACE/NAME`.
    pub fn reference(&self, owner: &Key, name: &str, text: &str) -> Result<Key, Problem> {
        let key = Key::parse_or(text, owner.namespace());
        match key.namespace() == owner.namespace() || self.config.flag("allow-cross-namespace-resources", false) {
            true => Ok(key),
            false => Err(invalid(
                name,
                "names another namespace, which needs allow-cross-namespace-resources in the ConfigMap",
            )),
        }
    }

    /// The entries of the ConfigMap that an annotation names. There are none without the annotation.
    pub fn config_map(&self, name: &str) -> Result<&'a Strings, Problem> {
        static NONE: Strings = Strings::new();
        let Some(text) = self.values.text(name) else { return Ok(&NONE) };
        let key = self.reference(self.key(), name, text)?;
        self.view
            .get::<ConfigMap>(&key)
            .map(|it| &it.data)
            .ok_or_else(|| invalid(name, format!("names ConfigMap {key}, which does not exist")))
    }

    /// Translates snippets that follow one another, each given with its name. One that cannot be translated is noted and
    /// left out, or is an error if it could restrict access.
    pub fn snippets<const N: usize>(
        &mut self,
        all: [(&str, Option<&str>); N],
        context: Context,
        variables: Variables,
    ) -> Result<Effects, Problem> {
        let mut effects = Effects { variables, ..Effects::default() };
        for (name, text) in all.into_iter().filter_map(|(name, text)| Some((name, text?))) {
            match effects.clone().followed_by(text, context) {
                Ok(more) => effects = more,
                Err(why) => {
                    let problem = unsupported(
                        name,
                        format!("it {why}. Say the same with annotations, a RoutePolicy or an HTTPRoute"),
                    );
                    if could_restrict(text) || context == Context::Subrequest {
                        return Err(problem);
                    }
                    self.note(problem);
                    // The backend trusts these, so the client must not get to choose them.
                    overwritten_headers(text)
                        .filter(|_| context == Context::Path)
                        .for_each(|name| effects.remove_header(name));
                }
            }
        }
        Ok(effects)
    }
}

/// Says that an annotation is wrong, as ingress-nginx would find too.
pub fn invalid(name: &str, why: impl std::fmt::Display) -> Problem {
    Problem::new(Reason::InvalidAnnotation, format!("{name} {why}"))
}

pub fn unsupported(name: &str, why: impl std::fmt::Display) -> Problem {
    Problem::new(Reason::UnsupportedAnnotation, format!("{name} is not honoured: {why}"))
}
