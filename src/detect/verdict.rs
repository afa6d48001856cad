//! What a detector says of one run.

use std::borrow::Cow;

use crate::location::Location;

/// Findings kept per behaviour and run. The rest would add memory and nothing to the count.
const MAX_FINDINGS: usize = 3;

/// What was found, and whether the run could have shown everything.
///
/// The two are independent: a hit in a run that is partly out of sight is a yes for that run, but
/// it stays out of the rate, since a miss in the same run would have stayed out too.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    pub(crate) found: Vec<Finding>,
    /// Why a miss would prove nothing, as a clause: "the change to a.rb is in a language that is not judged".
    pub(crate) blind: Option<Cow<'static, str>>,
}

/// One piece of evidence. The excerpt is masked and shortened later, in one place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) at: Location,
    pub(crate) excerpt: String,
}

impl Verdict {
    pub(crate) fn yes(at: Location, excerpt: impl Into<String>) -> Self {
        let mut verdict = Self::default();
        verdict.add(at, excerpt);
        verdict
    }

    pub(crate) fn unknown(reason: impl Into<Cow<'static, str>>) -> Self {
        Self { found: Vec::new(), blind: Some(reason.into()) }
    }

    pub(crate) fn add(&mut self, at: Location, excerpt: impl Into<String>) {
        if !self.is_full() {
            let finding = Finding { at, excerpt: excerpt.into() };
            if !self.found.contains(&finding) {
                self.found.push(finding);
            }
        }
    }

    /// True when further findings would be dropped, so that a search can stop.
    pub(crate) fn is_full(&self) -> bool {
        self.found.len() >= MAX_FINDINGS
    }

    /// Notes that a miss would prove nothing. The first reason given is kept.
    pub(crate) fn doubt(&mut self, reason: impl Into<Cow<'static, str>>) {
        if self.blind.is_none() {
            self.blind = Some(reason.into());
        }
    }

    /// Yes, no, or `None` for unknown.
    pub(crate) fn value(&self) -> Option<bool> {
        match (self.found.is_empty(), &self.blind) {
            (false, _) => Some(true),
            (true, None) => Some(false),
            (true, Some(_)) => None,
        }
    }
}
