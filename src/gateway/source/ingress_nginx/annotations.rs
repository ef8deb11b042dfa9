//! Checks one Ingress's annotations as ingress-nginx does, and keeps the values that count.

use super::config_map::ControllerConfig;
use super::definitions::{DEFINITIONS, Definition, Form, IfInvalid, NOT_HONOURED, Risk};
use super::snippet::could_restrict;
use super::values::Values;
use crate::api::document::Strings;
use crate::api::{Problem, Reason};
use crate::config::IngressNginx;

#[derive(Default, PartialEq)]
pub struct Annotations {
    /// Those that the Ingress has, and the ConfigMap's defaults for the others.
    pub values: Values,
    pub problems: Vec<Problem>,
    /// Why ingress-nginx would leave the whole Ingress out.
    pub dropped: Option<String>,
    /// Why its paths must not be served.
    pub closed: Option<Problem>,
}

impl Annotations {
    pub fn read(all: &Strings, flags: &IngressNginx, config: &ControllerConfig) -> Self {
        let mut read = Self::default();
        let own =
            all.iter().filter_map(|(name, text)| Some((name.strip_prefix(flags.prefix())?.strip_prefix('/')?, text)));
        for (name, text) in own.filter(|(_, text)| !text.trim().is_empty()) {
            match DEFINITIONS.iter().find(|definition| definition.name == name) {
                Some(definition) => read.add(definition, text, flags, config),
                None => read.ignore(format!("ingress-nginx has no annotation {name}")),
            }
        }

        let values = &mut read.values.0;
        let has_own_auth =
            values.contains_key("auth-url") || values.get("enable-global-auth").is_some_and(|it| it == "false");
        let global_auth = config.global_auth.0.iter().filter(|_| !has_own_auth);
        values.extend(global_auth.map(|(name, value)| (*name, value.clone())));
        config.defaults.0.iter().for_each(|(name, value)| _ = values.entry(name).or_insert_with(|| value.clone()));
        read.closed = read.closed.or(config.closed.clone());

        for (name, instead) in NOT_HONOURED {
            let Some(value) = read.values.text(name).filter(|value| !["false", "0"].contains(value)) else { continue };
            let problem = Problem::new(Reason::UnsupportedAnnotation, format!("{name} is not honoured: {instead}"));
            match name == "modsecurity-snippet" && could_restrict(value) {
                true => _ = read.closed.get_or_insert(problem),
                false => read.problems.push(problem),
            }
        }
        read
    }

    fn add(&mut self, definition: &Definition, text: &str, flags: &IngressNginx, config: &ControllerConfig) {
        let Definition { name, form, if_invalid, risk, has_default: _ } = *definition;
        let validates = flags.enable_annotation_validation != Some(false);
        let is_snippet = risk == Risk::Critical;
        // Whatever keeps an Ingress out, its requests must not go on to a path that has less protection.
        let protects =
            if_invalid != IfInvalid::Ignore && if_invalid != IfInvalid::Drop || is_snippet && could_restrict(text);
        let consequence = if protects { IfInvalid::DropAndClose } else { IfInvalid::Drop };
        let (why, consequence) = if risk > config.risk_level() {
            (format!("{name} needs annotations-risk-level {risk:?} in the ConfigMap"), consequence)
        } else if let Some(word) = config.blocked_words().find(|word| text.contains(word)) {
            (format!("{name} has {word:?}, which is in the ConfigMap's annotation-value-word-blocklist"), consequence)
        } else if is_snippet && !config.flag("allow-snippet-annotations", false) {
            let consequence = if protects { IfInvalid::Close } else { IfInvalid::Ignore };
            (format!("{name} needs allow-snippet-annotations in the ConfigMap"), consequence)
        } else if let Some(value) = form.read(text, validates) {
            self.values.0.insert(name, value);
            return;
        } else {
            // A URL can hold a password.
            let shown = if matches!(form, Form::Text(_)) { String::new() } else { format!(", not {:?}", text.trim()) };
            (format!("{name} must be {}{shown}", form.expected()), if_invalid)
        };
        if [IfInvalid::Close, IfInvalid::DropAndClose].contains(&consequence) {
            self.closed.get_or_insert(Problem::new(Reason::InvalidAnnotation, &why));
        }
        match consequence {
            IfInvalid::Ignore => self.ignore(why),
            IfInvalid::Drop | IfInvalid::DropAndClose => _ = self.dropped.get_or_insert(why),
            IfInvalid::Close => {}
        }
    }

    fn ignore(&mut self, why: String) {
        self.problems.push(Problem::new(Reason::IgnoredAnnotation, format!("{why}, so it has no effect")));
    }
}
