//! What a rule makes of one site, platform by platform.

use crate::diagnostic::Severity;
use crate::target::Platforms;

/// The platforms on which a site breaks a rule, by how bad that is there.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Breaches {
    advice: Platforms,
    warning: Platforms,
    error: Platforms,
}

impl Breaches {
    pub(crate) fn is_empty(self) -> bool {
        (self.advice | self.warning | self.error).is_empty()
    }

    pub(crate) fn at(self, severity: Severity) -> Platforms {
        match severity {
            Severity::Advice => self.advice,
            Severity::Warning => self.warning,
            Severity::Error => self.error,
        }
    }

    pub(crate) fn worst_on(self, platforms: Platforms) -> Option<Severity> {
        [Severity::Error, Severity::Warning, Severity::Advice]
            .into_iter()
            .find(|severity| self.at(*severity).meets(platforms))
    }

    pub(super) fn add(&mut self, severity: Severity, platforms: Platforms) {
        let known = match severity {
            Severity::Advice => &mut self.advice,
            Severity::Warning => &mut self.warning,
            Severity::Error => &mut self.error,
        };
        *known |= platforms;
    }
}
