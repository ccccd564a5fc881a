//! Generates docs/dialects.md from the data. `TRYCMD=overwrite` writes it, as for the other pages.

use hiparch_targets::dialect::{Accepts, Dialect, Features, Numbering, Via};
use hiparch_targets::{Catalog, join};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/dialects.md");
const HEAD: &str = "\
# Dialects

What [`hiparch args`](args.md) passes to each consumer, shown unquoted for the targets `a` and `b`.
Where the release that changed an option is unknown, both options are passed. The tests run HIP's
package, the compilers, rocRAND, rocFFT, TheRock's selection, and the tools of Nix, RPM and Debian
on the output. The other rows were read in their sources and not run.

This page is generated from `crates/hiparch-targets/data/dialects.toml` by
`TRYCMD=overwrite cargo test -p hiparch-targets --test dialect_page`.

| Consumer | Versions | Passes | Limits and notes | Source |
|---|---|---|---|---|
";

fn line(row: &Dialect) -> String {
    let names = join(row.names().map(|name| format!("`{name}`")), ", ");
    let whose = match row.numbering {
        Numbering::Own => "",
        Numbering::Rocm => " (ROCm)",
        Numbering::Llvm => " (LLVM)",
    };
    let settings = row.settings.iter().map(|setting| {
        let marker = if setting.via == Via::Env {
            "environment "
        } else {
            ""
        };
        format!("{marker}`{}`", setting.example())
    });
    let generic = row
        .generic_args
        .iter()
        .map(|word| format!("`{word}` for generic targets"));
    let passes = join(settings.chain(generic), "<br>");
    let notes = row
        .note
        .iter()
        .chain(row.settings.iter().flat_map(|setting| &setting.note));
    let remarks = join(limits(&row.accepts).chain(notes.cloned()), "<br>");
    format!(
        "| {names} | {}{whose} | {passes} | {remarks} | {} |\n",
        row.range(),
        row.source
    )
}

fn limits(accepts: &Accepts) -> impl Iterator<Item = String> {
    let names = accepts
        .names
        .iter()
        .map(|(target, name)| format!("{target} is {name}"));
    let all = [
        (accepts.single, "one target at a time".to_owned()),
        (accepts.features == Features::None, "no suffixes".into()),
        (accepts.no_generic, "no generic targets".into()),
        (accepts.registry, "only the registry's targets".into()),
        (accepts.spirv, "also amdgcnspirv".into()),
        (accepts.nvidia, "also NVIDIA targets".into()),
        (
            !accepts.only.is_empty(),
            format!("only {}", join(&accepts.only, " ")),
        ),
        (
            !accepts.except.is_empty(),
            format!("not {}", accepts.except.join(" ")),
        ),
        (!accepts.names.is_empty(), join(names, ", ")),
    ];
    all.into_iter()
        .filter_map(|(applies, text)| applies.then_some(text))
}

#[test]
#[allow(
    clippy::disallowed_methods,
    reason = "a switch of the test, not of the product"
)]
fn the_page_matches_the_data() {
    let page = HEAD.to_owned() + &join(Catalog::builtin().dialects().iter().map(line), "");
    if std::env::var("TRYCMD").is_ok_and(|mode| mode == "overwrite") {
        std::fs::write(PAGE, &page).unwrap();
    }
    let written = std::fs::read_to_string(PAGE).unwrap();
    assert!(
        written.lines().eq(page.lines()),
        "docs/dialects.md is out of date; its head says how to write it"
    );
}
