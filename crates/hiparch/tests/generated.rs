//! The docs and schemas in the repository agree with the program.

mod support;

use std::fs;

use support::{Scratch, run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn commands() -> Vec<String> {
    let help = run("--help");
    let lines = help
        .exits(0)
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1);
    let names = lines.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    names
        .filter(|name| !["", "help"].contains(name))
        .map(String::from)
        .collect()
}

/// `TRYCMD=overwrite` updates the pages.
#[test]
fn the_commands_in_the_docs_print_what_the_docs_say() {
    // trycmd runs each command in the working folder. The other tests here use absolute paths.
    std::env::set_current_dir(ROOT).unwrap();
    trycmd::TestCases::new()
        .case("README.md")
        .case("docs/**/*.md");
}

#[test]
fn every_command_is_in_the_reference_and_has_a_man_page_and_completions() {
    let reference = fs::read_to_string(format!("{ROOT}/docs/reference.md")).unwrap();
    let scratch = Scratch::new();
    scratch.run("generate man pages").exits(0);
    let completions = run("generate completions bash");
    assert!(commands().len() > 15);
    for command in commands() {
        assert!(
            reference.contains(&format!("$ hiparch {command} -h\n")),
            "{command}"
        );
        assert!(
            scratch
                .path()
                .join(format!("pages/hiparch-{command}.1"))
                .exists()
        );
        assert!(
            completions
                .exits(0)
                .contains(&format!("hiparch,{command})"))
        );
    }
}

#[test]
fn every_json_output_has_a_current_schema() {
    let scratch = Scratch::new();
    scratch.run("generate schemas .").exits(0);
    let reporting = commands()
        .into_iter()
        .filter(|command| run(&format!("{command} -h")).stdout.contains("  --json"));
    for name in reporting.chain(["config".into(), "catalog".into()]) {
        let current = fs::read_to_string(scratch.path().join(format!("{name}.json"))).expect(&name);
        let published =
            fs::read_to_string(format!("{ROOT}/schemas/{name}.json")).unwrap_or_default();
        assert!(
            current == published,
            "{name}: run `cargo run -- generate schemas schemas`"
        );
    }
}
