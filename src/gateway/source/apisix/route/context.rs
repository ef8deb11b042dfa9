//! The state of one ApisixRoute's translation.

use crate::gateway::source::apisix::kind::TranslationContext;
use crate::gateway::source::translator::RouteTranslator;

/// Builds the IR rules of one ApisixRoute, and collects their problems in `translator`.
pub struct RuleBuilder<'a> {
    pub context: &'a TranslationContext<'a>,
    pub translator: RouteTranslator<'a>,
}

impl RuleBuilder<'_> {
    /// Notes that a rule is invalid. The last good version of the whole object is then served.
    pub fn note_invalid(&mut self, rule: &str, why: &str) {
        self.translator.note_validation_error(format!("Rule {rule} {why}"));
    }
}
