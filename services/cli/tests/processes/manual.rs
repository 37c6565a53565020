//! Checks that `docs/configuration.md` matches the command line.

use crate::process::throng;
use std::collections::BTreeSet;

fn help(command: &[&str]) -> String {
    String::from_utf8(throng(command).arg("--help").output().unwrap().stdout).unwrap()
}

fn words<'a>(text: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let all = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
    all.filter(|word| {
        word.starts_with(prefix) && word.ends_with(|letter: char| letter.is_alphanumeric())
    })
    .collect()
}

#[test]
fn the_configuration_page_lists_every_command_flag_variable_and_default_and_no_other() {
    let page = include_str!("../../../../docs/configuration.md");
    let top = help(&[]);
    let listing = top
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let commands = listing
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    let mut all = ["check", "bake", "path", "push", "list"]
        .map(|it| help(&["level", it]))
        .concat();
    for command in commands {
        assert!(page.contains(&format!("| `throng {command}")), "{command}");
        all += &help(&[command]);
    }
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with('|')).collect();
    let listed = rows.join("\n") + " --help";
    assert_eq!(
        words(&listed, "--")
            .symmetric_difference(&words(&all, "--"))
            .collect::<Vec<_>>(),
        [&""; 0]
    );
    let hidden = [
        "TICKET_KEY",
        "CLUSTER_TOKEN",
        "API_TOKEN",
        "REDIS_PASSWORD",
        "REDIS_SENTINEL_PASSWORD",
        "TO_PASSWORD",
    ];
    let known = hidden
        .iter()
        .fold(all.clone(), |text, name| text + " THRONG_" + name);
    assert_eq!(
        words(&listed, "THRONG_")
            .symmetric_difference(&words(&known, "THRONG_"))
            .collect::<Vec<_>>(),
        [&""; 0]
    );

    let flowed = all.split_whitespace().collect::<Vec<_>>().join(" ");
    for setting in flowed.split("[env: ").skip(1) {
        let (variable, rest) = setting.split_once(']').unwrap();
        if let Some((default, _)) = rest
            .strip_prefix(" [default: ")
            .and_then(|rest| rest.split_once(']'))
        {
            let has_both =
                |row: &&str| row.contains(&format!("`{variable}`")) && row.contains(default);
            assert!(
                rows.iter().any(has_both),
                "no row says that {variable} defaults to {default}"
            );
        }
    }
}
