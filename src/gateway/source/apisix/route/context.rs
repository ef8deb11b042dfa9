//! The state of one ApisixRoute's translation.

use crate::gateway::source::apisix::kind::TranslationContext;
use crate::gateway::source::translator::RouteTranslator;

pub struct Rules<'a> {
    pub context: &'a TranslationContext<'a>,
    pub translator: RouteTranslator<'a>,
}

impl Rules<'_> {
    /// Notes that a rule is invalid. The last good version of the whole object is then served.
    pub fn invalid(&mut self, rule: &str, why: &str) {
        self.translator.note_validation_error(format!("Rule {rule} {why}"));
    }
}
