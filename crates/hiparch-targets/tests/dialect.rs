//! The built-in dialects at the edges of their ranges, users' rows, and Spack specs.

use hiparch_targets::dialect::{Consumer, DialectError, Extra, Spec};
use hiparch_targets::{Catalog, Layer, Request, Version, join, select};
use proptest::prelude::*;

fn spell(catalog: &Catalog, name: &str, at: &Version, names: &str) -> Result<String, DialectError> {
    let selection = select(catalog, &Request::of([names]), || Ok(Vec::new())).unwrap();
    let consumer = Consumer::find(catalog, name, Some(at.clone()))?;
    let spelling = consumer.spell(&selection, &Extra::default())?;
    let env = spelling
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    Ok(join(env.chain(spelling.args), " "))
}

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

fn just_before(version: &Version) -> Version {
    let last = version.parts().iter().rposition(|&part| part > 0).unwrap();
    Version::new([&version.parts()[..last], &[version.part(last) - 1, 999]].concat())
}

fn catalog(toml: &str) -> Result<Catalog, String> {
    let layer = Layer::from_toml(toml, "user.toml").map_err(|error| error.to_string())?;
    Catalog::new([layer]).map_err(|error| error.to_string())
}

#[test]
fn every_row_holds_at_both_edges() {
    let catalog = Catalog::builtin();
    let cases: Vec<_> = include_str!("dialect_edges.txt").lines().skip(1).collect();
    assert_eq!(
        cases.len(),
        catalog.dialects().len(),
        "each row needs a case"
    );
    for (case, row) in cases.into_iter().zip(catalog.dialects()) {
        let cells: Vec<_> = case.split('|').map(str::trim).collect();
        let [head, names, passed, refused] = cells[..] else {
            panic!("{case}")
        };
        let range = format!("{}..{}", join(&row.since, ""), join(&row.before, ""));
        assert_eq!(head, format!("{} {range}", row.consumer));

        let first = row.since.clone().unwrap_or(version("0"));
        let last = row.before.as_ref().map_or(version("9999"), just_before);
        for edge in [first, last] {
            let spell = |names| spell(&catalog, &row.consumer, &edge, names);
            assert_eq!(spell(names).as_deref(), Ok(passed), "{head} at {edge}");
            for names in refused.split_whitespace() {
                let result = spell(names);
                assert!(
                    matches!(result, Err(DialectError::Refused { .. })),
                    "{head} at {edge}: {result:?}"
                );
            }
        }
    }
}

#[test]
fn rows_are_valid_and_leave_no_gap() {
    let catalog = Catalog::builtin();
    for rows in catalog.dialects().chunk_by(|a, b| a.consumer == b.consumer) {
        let name = &rows[0].consumer;
        assert!(rows.is_sorted_by(|a, b| a.before == b.since), "{name}");
        for row in rows {
            assert_eq!(row.check(), Ok(()));
            assert!(!row.source.is_empty(), "{name}");
            for target in &row.accepts.only {
                assert_eq!(catalog.target(&target.to_string()).as_ref(), Ok(target));
            }
        }
        for alias in rows[0].names() {
            let newest = Consumer::find(&catalog, &alias.to_uppercase(), None)
                .unwrap()
                .dialect;
            assert_eq!((&newest.consumer, &newest.before), (name, &None));
        }
        if let Some(since) = &rows[0].since {
            let found = Consumer::find(&catalog, name, Some(just_before(since)));
            assert!(matches!(found, Err(DialectError::Range { .. })), "{name}");
        }
    }
}

#[test]
fn a_row_under_an_alias_replaces_the_consumer_and_keeps_its_names() {
    let row = "[[dialect]]\nconsumer = 'Torch'\naliases = ['pt']\nsettings = [{ via = 'env', name = 'MINE' }]";
    let catalog = catalog(row).unwrap();
    for name in ["pytorch", "torch", "py_torch", "pt"] {
        assert_eq!(
            spell(&catalog, name, &version("2"), "gfx906").unwrap(),
            "MINE=gfx906"
        );
    }
}

#[test]
fn bad_rows_name_their_fault() {
    for (row, fault) in [
        ("", "give `settings`"),
        ("since = '2'\nbefore = '2.0'", "no version is since 2"),
        ("sinse = '2'", "sinse"),
        (
            "settings = [{ via = 'env', name = 'A;B' }]",
            "`A;B` cannot name",
        ),
        (
            "settings = [{ via = 'env', name = '1A' }]",
            "`1A` cannot name",
        ),
        (
            "settings = [{ via = 'cmake', name = 'A', separator = '' }]",
            "separator",
        ),
        (
            "settings = [{ via = 'rpm', name = 'A', list = 'bundle' }]",
            "bundle name",
        ),
    ] {
        let error = catalog(&format!("[[dialect]]\nconsumer = 'x'\n{row}")).unwrap_err();
        assert!(
            error.contains("user.toml") && error.contains(fault),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_last_row_that_covers_a_version_wins(ranges in prop::collection::vec((0..8u32, 1..9u32), 1..5)) {
        // 0 and 8 stand for open ends.
        let ranges: Vec<_> = ranges.into_iter().map(|(a, b)| a..b.max(a + 1)).collect();
        let rows = ranges.iter().enumerate().map(|(index, range)| {
            let since = (range.start > 0).then(|| format!("since = '{}'", range.start));
            let before = (range.end < 8).then(|| format!("before = '{}'", range.end));
            let bounds = join(since.into_iter().chain(before), "\n");
            format!("[[dialect]]\nconsumer = 'rocfft'\n{bounds}\nsettings = [{{ via = 'word', name = 'row{index}' }}]")
        });
        let (mine, builtin) = (catalog(&join(rows, "\n")).unwrap(), Catalog::builtin());
        for major in 0..8 {
            let spell = |catalog| spell(catalog, "rocfft", &Version::new([major]), "gfx906").ok();
            let winner = ranges.iter().rposition(|range| range.contains(&major));
            let expected = winner.map(|index| format!("row{index}=gfx906")).or_else(|| spell(&builtin));
            prop_assert_eq!(spell(&mine), expected);
        }
    }
}

#[test]
fn specs_are_read_as_spack_reads_them() {
    for (text, expected) in [
        ("rocfft", "rocfft|||"),
        (" rocfft @=6.4.3 ", "rocfft|6.4.3||"),
        ("rocfft@rocm-6.4.3", "rocfft|6.4.3||"),
        ("rocfft@develop", "rocfft|||"),
        ("llama.cpp@b4000", "llama.cpp|4000||"),
        ("clang++@19", "clang++|19||"),
        ("kokkos++rocm amdgpu_target==gfx90a", "kokkos||gfx90a|"),
        (
            "rocfft@6.2+asan~tests%gcc@12 amdgpu_target=gfx90a:xnack+,gfx906",
            "rocfft|6.2|gfx90a:xnack+,gfx906|",
        ),
        (
            "rocfft amdgpu_target=gfx906 @3.9 amdgpu_target_sram_ecc:=gfx906",
            "rocfft|3.9|gfx906|gfx906",
        ),
        (
            "rocfft cxxflags='-O2 -g' amdgpu_target=\"gfx906, gfx908\"",
            "rocfft||gfx906, gfx908|",
        ),
        (
            "rocfft amdgpu_target=gfx906^hip@6.0 amdgpu_target=gfx908",
            "rocfft||gfx906|",
        ),
        ("rocfft amdgpu_target=auto -asan", "rocfft||none|"),
        ("rocfft@6.4 gfx906", "rocfft|6.4|gfx906|"),
    ] {
        let Spec {
            consumer,
            version,
            names,
            sram_ecc,
        } = text.parse().unwrap();
        let found = [
            consumer,
            join(version, ""),
            names.join(" "),
            sram_ecc.join(" "),
        ];
        assert_eq!(found.join("|"), expected, "{text}");
    }
}

#[test]
fn a_spec_that_could_mislead_is_refused() {
    for (text, fault) in [
        ("rocfft@3.9:", "not a range"),
        ("rocfft@6.x", "is no version"),
        ("rocfft@", "is no version"),
        ("rocfft@6.2 @6.4", "given before"),
        ("rocfft amdgpu_targets=gfx906", "did you mean amdgpu_target"),
        ("rocfft amdgpu_target=", "no value"),
    ] {
        let error = text.parse::<Spec>().unwrap_err().to_string();
        assert!(error.contains(fault), "{text}: {error}");
    }
}
