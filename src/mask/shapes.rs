//! Finds secrets by their own form, or by their place in a URL, a header or a command.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::named::{is_placeholder, looks_random};

/// One kind of secret. Its regex is compiled and run only where a cue occurs.
pub(super) struct Shape {
    /// In lower case, with `|` between them.
    cues: &'static str,
    /// The secret is the last group that matched. White space in the pattern is ignored.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
    regex: OnceLock<Regex>,
}

pub(super) static SHAPES: [Shape; 9] = [
    Shape::new(
        "private key",
        r"-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----((?s:.)*?)(?:-----END|$)",
        |_| true,
    ),
    Shape::new(
        "sk-|sk_|rk_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|xox|xapp-|akia|asia|aiza|ya29.|\
         hf_|npm_|pypi-|gsk_|xai-|whsec_|sg.|eyj|age-secret-key-",
        r"\b(
            (?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|gsk_|xai-
                |whsec_|AIza|pypi-Ag|AGE-SECRET-KEY-)[\w-]{16,}
            | (?:hf_|npm_)[[:alnum:]]{30,} | (?:AKIA|ASIA)[A-Z0-9]{16} | (?:ya29|SG)\.[\w.-]{20,}
            | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        |_| true,
    ),
    // The password in a URL.
    Shape::new("://", r#"://[^\s/:@"]*:([^\s/"]+)@"#, is_literal),
    // A token in place of a URL's user.
    Shape::new("://", r"://([\w.~%-]{16,})(?::[^\s/@]*)?@", looks_random),
    Shape::new(
        "hooks.slack.com|/api/webhooks/|api.telegram.org",
        r"hooks\.slack\.com/services/([\w/]+) | /api/webhooks/\d+/([\w-]{16,})
            | api\.telegram\.org/bot(\d+:[\w-]+)",
        is_literal,
    ),
    Shape::new(
        "bearer |authorization|cookie:",
        r#"(?i)\bbearer\ +([\w.~+/=-]{12,})
            | authorization[\\"'\]]*\ *[:=,]\ *[\\"'`]*
                (?:(?:basic|token|bearer|bot|apikey)\ +([\w.~+/=-]{8,})
                | ([\w~+/=-]*\d[\w.~+/=-]{7,}))
            | cookie:\ *(\w+=[^\n"']+)"#,
        |value| is_literal(value) && !value.starts_with("auth"),
    ),
    Shape::new(
        "curl ",
        r#"curl\ (?:.*\\\n)*(?:.*\ )?(?:-u|--user)[\ =]*["']?
            (?:[^\s:"']*:([^\s"']+)|([\w-]{16,}):)"#,
        is_literal,
    ),
    // The short flags that take a password, which differ from program to program.
    Shape::new(
        "mysql|mariadb|sshpass|redis-cli|sqlcmd|mongo| login |secret set ",
        r#"(?: (?:mysql|mariadb)\w*\ (?:[^\n|;&]*\ )?-p
            | sshpass\ +-p\ *
            | redis-cli\ (?:[^\n|;&]*\ )?-a\ +
            | sqlcmd\ (?:[^\n|;&]*\ )?-P\ *
            | (?:\ login|\bmongo(?:sh|dump|restore)?)\ (?:[^\n|;&]*\ )?-p[\ =]+
            | secret\ set\ (?:[^\n|;&]*\ )?(?:-b|--body)[\ =]+
            ) (?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'-][^\s"']{2,}))"#,
        is_literal,
    ),
    Shape::new(
        "-stdin|--with-token|identified by",
        r#"echo\ +(?:-n\ +)?["']?([^\s"'|]+)["']?\ *\|[^\n|]*--(?:password-stdin|with-token)
            | (?i:identified\ by)\ +'([^'\n]+)'"#,
        is_literal,
    ),
];

impl Shape {
    const fn new(cues: &'static str, pattern: &'static str, is_secret: fn(&str) -> bool) -> Self {
        Self { cues, pattern, is_secret, regex: OnceLock::new() }
    }

    pub(super) fn cues(&self) -> impl Iterator<Item = &'static str> {
        self.cues.split('|')
    }

    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let regex = self.regex.get_or_init(|| {
            let built =
                RegexBuilder::new(self.pattern).unicode(false).ignore_whitespace(true).build();
            built.expect("the tests compile each pattern")
        });
        let hits = regex.captures_iter(text.as_bytes());
        hits.filter_map(|hit| Some(hit.iter().skip(1).flatten().last()?.range()))
            .filter(|secret| text.get(secret.clone()).is_none_or(self.is_secret))
    }
}

fn is_literal(value: &str) -> bool {
    !is_placeholder(value)
}

/// What stands before a hash in base64, in lock files and in the output of ssh.
const HASH_LABELS: [&str; 6] = ["sha1-", "sha256-", "sha384-", "sha512-", "h1:", "SHA256:"];

/// Finds long words of base64 that switch between cases and digits more often than a name does.
pub(super) fn random_words(text: &str) -> Vec<Range<usize>> {
    let class =
        |byte: &u8| [byte.is_ascii_lowercase(), byte.is_ascii_uppercase(), byte.is_ascii_digit()];
    let mut found = Vec::new();
    for Range { start, end } in long_words(text.as_bytes()) {
        let word = &text.as_bytes()[start..end];
        if (0..3).all(|index| word.iter().any(|byte| class(byte)[index])) {
            let changes = word.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
            let capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count();
            let is_hash = HASH_LABELS.iter().any(|label| text[..start].ends_with(label));
            if changes * 100 >= word.len() * 45 && capitals * 4 >= word.len() && !is_hash {
                found.push(start..end);
            }
        }
    }
    found
}

/// The words in base64's alphabet that are long enough for a key. Each try begins with the last byte
/// that such a word would need, so most of an ordinary text is never looked at.
fn long_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const SHORTEST: usize = 32;
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'/');
    let mut start = 0;
    std::iter::from_fn(move || {
        while let Some(gap) = text.get(start..start + SHORTEST)?.iter().rposition(is_gap) {
            start += gap + 1;
        }
        let end = text[start..].iter().position(is_gap).map_or(text.len(), |len| start + len);
        Some(std::mem::replace(&mut start, end)..end)
    })
}

#[test]
fn a_long_word_is_found_wherever_it_stands() {
    for before in 0..32 {
        let text = ["a".repeat(before), "b".repeat(32), "c".repeat(31), "d+/".repeat(20)].join(" ");
        let found: Vec<_> = long_words(text.as_bytes()).collect();
        assert_eq!(found, [before + 1..before + 33, before + 66..text.len()]);
    }
}
