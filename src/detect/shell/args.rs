//! Tells a command's options from its operands, given which options take a value.

use foldhash::HashMap;

use crate::text;

/// Entries by the program that they are for, each with the subcommand that it needs, in the order
/// of the file.
pub(super) struct Index(HashMap<String, Vec<(Vec<String>, usize)>>);

impl Index {
    /// Takes the names of each entry, such as `uv run`.
    pub(super) fn new<'n>(entries: impl Iterator<Item = &'n [String]>) -> Self {
        let mut index: HashMap<String, Vec<_>> = HashMap::default();
        for (entry, names) in entries.enumerate() {
            for name in names {
                let mut words = name.split(' ').map(str::to_owned);
                let program = words.next().unwrap_or_default();
                index.entry(program).or_default().push((words.collect(), entry));
            }
        }
        Self(index)
    }

    /// Letter case and a version, as in `python3.12`, make no difference.
    pub(super) fn get(&self, program: &str) -> &[(Vec<String>, usize)] {
        let loosely = || self.0.get(without_version(&text::ascii_lower(program)));
        self.0.get(program).or_else(loosely).map_or(&[], Vec::as_slice)
    }
}

fn without_version(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'))
}

/// The module and its arguments in `python -m module ...`.
pub(super) fn python_module<'a>(program: &str, args: &'a [String]) -> Option<&'a [String]> {
    if !matches!(without_version(program), "python" | "py" | "pypy") {
        return None;
    }
    let at = args.iter().take_while(|arg| is_option(arg)).position(|arg| arg == "-m")?;
    Some(&args[at + 1..]).filter(|module| !module.is_empty())
}

/// A program's name without its folder, its Windows ending or, as `npx` takes it, its version.
pub(super) fn base_name(path: &str) -> &str {
    if path.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return path;
    }
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    [".exe", ".EXE", ".cmd", ".bat"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name)
}

pub(super) fn is_option(arg: &str) -> bool {
    arg.len() > 1 && arg.starts_with(['-', '+'])
}

/// True if `arg` is one of `options`. PowerShell's long ones, listed in lower case, match in any
/// case.
pub(super) fn is_one_of(arg: &str, options: &[String]) -> bool {
    options
        .iter()
        .any(|option| option == arg || (arg.len() > 2 && option.eq_ignore_ascii_case(arg)))
}

/// The index of the first operand at or after `from`, or the number of arguments.
pub(super) fn next_operand(
    args: &[String],
    mut from: usize,
    takes_value: &impl Fn(&str) -> bool,
) -> usize {
    while let Some(arg) = args.get(from).filter(|arg| is_option(arg)) {
        from += if takes_value(arg) { 2 } else { 1 };
        if arg == "--" {
            break;
        }
    }
    from.min(args.len())
}

/// The index after the words of `subcommand`, if the operands begin with them.
pub(super) fn after(
    subcommand: &[String],
    args: &[String],
    takes_value: &impl Fn(&str) -> bool,
) -> Option<usize> {
    subcommand.iter().try_fold(0, |from, word| {
        let at = next_operand(args, from, takes_value);
        (args.get(at)? == word).then_some(at + 1)
    })
}

pub(super) fn operands<'a>(
    args: &'a [String],
    takes_value: &impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let mut operands = Vec::new();
    let mut at = next_operand(args, 0, takes_value);
    while let Some(operand) = args.get(at) {
        operands.push(operand.as_str());
        at = next_operand(args, at + 1, takes_value);
    }
    operands
}

/// True if one of `flags` is given: alone, with `=value`, or as a letter among others, as in
/// `-pi.bak`.
pub(super) fn has(args: &[String], flags: &[impl AsRef<str>]) -> bool {
    let gives = |arg: &str, flag: &str| match (flag.as_bytes(), arg.as_bytes()) {
        // Perl's `-Ilib` and `-Mstrict` have their value attached.
        ([b'-', letter], [b'-', letters @ ..])
            if *letter != b'-' && !matches!(letters, [b'I' | b'M', _, ..]) =>
        {
            letters
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .any(|found| found == letter)
        }
        (flag, arg) => arg.split_at_checked(flag.len()).is_some_and(|(name, value)| {
            name.eq_ignore_ascii_case(flag) && matches!(value, [] | [b'=', ..])
        }),
    };
    flags.iter().any(|flag| args.iter().any(|arg| gives(arg, flag.as_ref())))
}

/// The value of the first of `options` that is given.
pub(super) fn value_of<'a>(args: &'a [String], options: &[String]) -> Option<&'a str> {
    if options.is_empty() {
        return None;
    }
    args.iter().enumerate().find_map(|(at, arg)| match arg.split_once('=') {
        Some((name, value)) if is_one_of(name, options) => Some(value),
        _ => args.get(at + 1).filter(|_| is_one_of(arg, options)).map(String::as_str),
    })
}

/// The same, where the option may also close a run of letters, as `-o` does in `-sLo FILE`.
pub(super) fn value_in_cluster<'a>(args: &'a [String], options: &[String]) -> Option<&'a str> {
    let closes = |arg: &str| match arg.as_bytes() {
        [b'-', letters @ .., last] if letters.iter().all(u8::is_ascii_alphabetic) => {
            options.iter().any(|option| option.as_bytes() == [b'-', *last])
        }
        _ => false,
    };
    let in_cluster = || args.windows(2).find(|pair| closes(&pair[0])).map(|pair| pair[1].as_str());
    (!options.is_empty()).then(|| value_of(args, options).or_else(in_cluster))?
}

/// The files that `find` with these arguments names, as a glob.
pub(super) fn found(args: &[String]) -> String {
    let root =
        args.first().filter(|root| !root.starts_with(['-', '(', '!'])).map_or(".", String::as_str);
    let mut names = args.windows(2).filter(|pair| matches!(pair[0].as_str(), "-name" | "-iname"));
    match (names.next(), names.next(), args.iter().any(|arg| arg == "!" || arg == "-not")) {
        (Some(pair), None, false) => format!("{root}/**/{}", pair[1]),
        _ => format!("{root}/**/{}", super::UNKNOWN),
    }
}
