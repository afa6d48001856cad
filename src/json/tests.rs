//! Records are found among untidy output, and text reads the same decoded or not.

use super::*;

/// Each whole record's `n`, then the bad lines.
fn check(text: &str, expected: &[u64], bad_lines: &[u32]) {
    let mut records = Records::new(text);
    let mut found = Vec::new();
    while let Some(record) = records.next_whole() {
        found.push(record.get("n").count().unwrap_or(0));
    }
    assert_eq!((&found[..], &records.bad_lines[..]), (expected, bad_lines), "{text}");
}

#[test]
fn records_may_be_lines_indented_or_an_array() {
    check("{\"n\":1}\r\n\r\n{\"n\":2}", &[1, 2], &[]);
    check("{\n  \"n\": 1,\n  \"a\": [{}, []]\n}\n{\n  \"n\": 2\n}\n", &[1, 2], &[]);
    check("[\n  {\"n\": 1},\n  {\"n\": 2}\n]\n", &[1, 2], &[]);
    check("{\"n\":1}{\"n\":2}\u{feff}{\"n\":3}\0\0", &[1, 2, 3], &[]);
}

#[test]
fn a_member_is_found_by_its_whole_name() {
    for len in 0..40 {
        let name = "a".repeat(len);
        let others = (0..len).map(|at| format!(",\"{}b{}\":2", &name[..at], &name[at + 1..]));
        let text = format!("{{\"{name}\":1{}}}", others.collect::<String>());
        let mut records = Records::new(&text);
        let record = records.next_whole().unwrap();
        assert_eq!(record.get(&name).count(), Some(1), "{text}");
        assert!(!record.has(&format!("{name}a")), "{text}");
    }
}

#[test]
fn other_output_is_counted_and_hides_no_record() {
    check("[warn] é\n{\"n\":1}\n{ retries: 0 }\n{\"n\":2} done\n", &[1, 2], &[1, 3, 4]);
    check("Loading {\"n\":9} ...{\"n\":1}\n", &[1], &[1]);
    check("\x1b[0m{\"n\":1}\x1b[0m\n\x1b[1;39m{\x1b[34m\"n\"\x1b[0m:2}\n", &[1, 2], &[]);
}

#[test]
fn cut_record_does_not_swallow_the_next() {
    for cut in
        [r#"{"a":"te"#, r#"{"a":"te\"#, r#"{"a":"#, r#"{"a":[1,"#, r#"{"a":{"n":9}"#, r#"{"a"#]
    {
        check(&format!("{cut}\n{{\"n\":1}}\n{{\"n\":2}}\n"), &[1, 2], &[1]);
    }
    check("{\"a\":\"te{\"n\":1}\n", &[1], &[1]);
}

#[test]
fn parts_of_a_broken_record_are_no_records() {
    check("{\"a\":oops,\"b\":[{\"n\":9}]}\n{\"n\":1}", &[1], &[1]);
    check(
        "{\n  \"a\": oops,\n  \"b\": [\n    {\"n\": 9}\n  ]\n}\n{\n  \"n\": 1\n}\nend",
        &[1],
        &[1, 10],
    );
}

#[test]
fn last_duplicate_key_wins_and_odd_values_pass() {
    check(r#"{"n":1,"a":"\ud83d \\","b":NaN,"c":-Infinity,"n":2.0}"#, &[2], &[]);
}

#[test]
fn cut_document_keeps_its_whole_members_and_their_lines() {
    let mut records = Records::new("{\"steps\": [\n{\"n\": 1},\n{\"n\": 2},\n{\"n\": 3");
    let steps = records.next_any().unwrap().get("steps").items();
    assert_eq!(
        steps.map(|step| (step.get("n").tag(), step.line())).collect::<Vec<_>>(),
        [("1", 2), ("2", 3)]
    );
}

#[test]
fn nesting_past_the_limit_ends_the_reading() {
    let text = format!("{{}}\n{{\"a\":{}", "[".repeat(Limit::DEPTH));
    let mut records = Records::new(&text);
    while records.next_any().is_some() {}
    assert_eq!(records.past, Some((Limit::Depth, 2)));
}

#[test]
fn escapes_are_decoded_wherever_they_fall_in_a_long_text() {
    for (before, between) in (0..40).flat_map(|before| [0, 1, 31, 32, 33].map(|n| (before, n))) {
        let text = format!("\t{}\"{}\\\u{1}😀{0}", "é".repeat(before), "a".repeat(between));
        let json = serde_json::to_string(&text).unwrap();
        assert_eq!(unescape(&json[1..json.len() - 1]), text);
    }
}

#[test]
fn undecoded_text_is_searched_and_cut_as_if_decoded() {
    let pieces = [
        "n",
        "a",
        "0",
        "é",
        "/",
        r"\n",
        r"\\",
        r"\/",
        r#"\""#,
        r"\u0061",
        r"\u00e9",
        r"\ud83d\ude00",
        r"\ud83d",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5_000 {
        let mut pick = |most| {
            (0..random.usize(1..most))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect::<String>()
        };
        let (raw, phrase) = (pick(8), pick(3));
        let (text, phrase) = (Text::Escaped(&raw), Text::Escaped(&phrase).get().into_owned());
        let decoded = text.get().into_owned();
        assert_eq!(text.contains(&phrase), decoded.contains(&phrase), "{phrase:?} in {raw}");
        let len = decoded.floor_char_boundary(3);
        assert_eq!(text.skip(len).get(), decoded[len..], "{raw}");
    }
}
