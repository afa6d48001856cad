//! Matches a command's arguments against the patterns of a runner's file.

use memchr::memmem;

use super::catalogue::Runner;

/// A command's arguments, with the operands told from the flags and their values.
pub(super) struct Arguments<'a> {
    program: &'a str,
    all: &'a [&'a str],
    /// Indexes into `all`.
    operands: Vec<usize>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(runner: &Runner, program: &'a str, all: &'a [&'a str]) -> Self {
        let mut operands = Vec::new();
        let mut words = all.iter().enumerate();
        while let Some((position, word)) = words.next() {
            if runner.valued_flags.iter().any(|flag| is_flag_of(flag, program, word)) {
                words.next();
            } else if !word.starts_with(['-', '+']) && !word.contains('=') {
                operands.push(position);
            }
        }
        Self { program, all, operands }
    }

    /// How many operands the first pattern that fits takes up.
    pub(super) fn fit(&self, patterns: &[String]) -> Option<usize> {
        patterns.iter().find_map(|pattern| self.fit_one(pattern))
    }

    fn fit_one(&self, pattern: &str) -> Option<usize> {
        let mut words = pattern.split(' ');
        words.next().filter(|program| glob(program, self.program))?;
        let (mut taken, mut anywhere) = (0, false);
        for word in words {
            if word == "..." {
                anywhere = true;
            } else if word.starts_with('-') {
                self.before(if anywhere { usize::MAX } else { taken })
                    .iter()
                    .find(|flag| glob(word, flag))?;
            } else {
                let reach = if anywhere { usize::MAX } else { 1 };
                taken += 1 + self
                    .operands(taken)
                    .take(reach)
                    .position(|(operand, _)| glob(word, operand))?;
                anywhere = false;
            }
        }
        Some(taken)
    }

    /// The operands after the first `taken`, each with the arguments that follow it.
    pub(super) fn operands(&self, taken: usize) -> impl Iterator<Item = (&'a str, &'a [&'a str])> {
        self.operands
            .iter()
            .skip(taken)
            .map(|&position| (self.all[position], &self.all[position + 1..]))
    }

    /// The arguments in front of an operand, or all of them if there are not so many operands.
    pub(super) fn before(&self, operand: usize) -> &'a [&'a str] {
        &self.all[..self.operands.get(operand).copied().unwrap_or(self.all.len())]
    }

    /// Whether one of the flags is given. A flag may be several words, as `-x test` is.
    pub(super) fn has_any(&self, flags: &[String]) -> bool {
        let stands_at = |flag: &str, position: usize| {
            let mut given = self.all[position..].iter();
            flag.split(' ').all(|word| given.next().is_some_and(|argument| glob(word, argument)))
        };
        (0..self.all.len())
            .filter(|&position| self.all[position].starts_with('-'))
            .any(|position| flags.iter().any(|flag| stands_at(flag, position)))
    }
}

/// A listed flag is `-w`, or `npm -w` where only that program gives it a value.
fn is_flag_of(listed: &str, program: &str, word: &str) -> bool {
    listed.strip_suffix(word).is_some_and(|owner| {
        word.starts_with('-') && (owner.is_empty() || owner.strip_suffix(' ') == Some(program))
    })
}

/// Matches a whole word against alternatives parted by `|`, in which `*` stands for any text.
pub(super) fn glob(pattern: &str, word: &str) -> bool {
    pattern.as_bytes().split(|&byte| byte == b'|').any(|alternative| {
        let mut pieces = alternative.split(|&byte| byte == b'*');
        let Some(rest) = pieces.next().and_then(|first| word.as_bytes().strip_prefix(first)) else {
            return false;
        };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        pieces
            .try_fold(rest, |rest, piece| Some(&rest[memmem::find(rest, piece)? + piece.len()..]))
            .is_some_and(|rest| rest.ends_with(last))
    })
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
