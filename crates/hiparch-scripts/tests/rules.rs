//! Each rule on the forms that it must fault, and on their sound neighbours.

mod sandbox;

use hiparch_scripts::lint::{Rule, survey};
use hiparch_targets::{Catalog, Layer, Severity};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sandbox::Sandbox;

/// Reads cases of the form `FILE: text`, with `\n` for a line break and `|>` before the next file.
fn tree(case: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for file in case.split(" |> ") {
        let (name, text) = file.split_once(": ").unwrap();
        let (name, head) = if name == "cmake" {
            ("CMakeLists.txt", "project(p)\n")
        } else {
            (name, "")
        };
        sandbox.write(
            name,
            format!("{head}{}\n", text.replace(r"\n", "\n")).as_bytes(),
        );
    }
    sandbox
}

/// The faulty and the sound cases of a rule, from its file in `tests/rules`.
fn table(rule: Rule) -> [String; 2] {
    let path = format!("{}/tests/rules/{rule}.txt", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let (faulty, sound) = text.split_once("[sound]").unwrap();
    [faulty.replace("[faulty]", ""), sound.to_owned()]
}

fn cases(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn rules_of(case: &str) -> Vec<Rule> {
    let findings = tree(case).lint().findings;
    findings.iter().map(|finding| finding.rule).collect()
}

/// The cases that go wrong. A faulty one gives one finding of the rule, and a sound one none at all.
fn misjudged(rule: Rule, faulty: &str, sound: &str) -> String {
    let faulty = cases(faulty).map(|case| (case, vec![rule]));
    let expected = faulty.chain(cases(sound).map(|case| (case, vec![])));
    let results = expected.map(|(case, rules)| (case, rules, rules_of(case)));
    let wrong = results.filter(|(_, rules, found)| rules != found);
    wrong
        .map(|(case, rules, found)| format!("{case}\n    gave {found:?}, not {rules:?}\n"))
        .collect()
}

#[test]
fn each_rule_tells_faulty_from_sound() {
    let judge = |&rule: &Rule| {
        let [faulty, sound] = table(rule);
        misjudged(rule, &faulty, &sound)
    };
    let wrong: String = Rule::ALL.iter().map(judge).collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn a_fixed_list_is_one_finding_and_hides_no_retired_flag() {
    let rules = rules_of("setup.py: f = ['--amdgpu-target=gfx906', '--offload-arch=gfx908']");
    assert_eq!(rules, [Rule::OverriddenChoice, Rule::RetiredFlag]);
}

#[test]
fn what_mostly_does_no_harm_is_a_note() {
    let job = r"cmake: enable_language(HIP) |> ci.yml: runs-on: ubuntu-24.04\nsteps:\n  - run: cmake -B build";
    let late = r"cmake: enable_language(HIP)\nif(NOT DEFINED CMAKE_HIP_ARCHITECTURES)\nset(CMAKE_HIP_ARCHITECTURES LIST)\nendif()";
    let detects = "export PYTORCH_ROCM_ARCH=$(amdgpu-arch | head -1)";
    let fixed = r"cmake: set(GPU_TARGETS gfx906)\nfind_package(hip)";
    let old =
        r"cmake: if(AMDGPU_TARGETS)\nset(NAME ${AMDGPU_TARGETS} CACHE STRING x FORCE)\nendif()";
    let image = r"Dockerfile: FROM rocm/dev:TAG\nRUN COMMAND";
    let retired = image.replace("COMMAND", "hipcc --offload-arch=gfx940 k.hip");
    let pattern = "a.sh: gpu=$(rocminfo | grep -oE 'gfx[0-9]+')";
    let recipe = "package.py: flags.append('--amdgpu-target=' + gpus)";
    for (harmless, harmful) in [
        (
            "archive/a.sh: hipcc --offload-arch=gfx999".into(),
            "a.sh: hipcc --offload-arch=gfx999".into(),
        ),
        (
            fixed.into(),
            format!("{fixed} |> README.md: cmake -DGPU_TARGETS=gfx90a ."),
        ),
        (
            old.replace("NAME", "CMAKE_HIP_ARCHITECTURES"),
            old.replace("NAME", "AMDGPU_TARGETS"),
        ),
        (
            retired.replace("TAG", "ours"),
            retired.replace("TAG", "7.2"),
        ),
        (
            image.replace(
                "COMMAND",
                "pip install git+https://example.org/flash-attention.git",
            ),
            image.replace("COMMAND", "cmake -DGGML_HIP=ON"),
        ),
        (
            pattern.into(),
            format!(r"{pattern}\nmake GPU_TARGETS=${{GPUS:-$gpu}}"),
        ),
        (format!("copies/q/{recipe}"), format!("builtin/q/{recipe}")),
        (
            "README.md: hipcc -mxnack a.hip".into(),
            "a.sh: hipcc -mxnack a.hip".into(),
        ),
        (
            format!(r"{job}\n  - run: ctest"),
            format!(r"{job}\n  - uses: actions/upload-artifact@v4"),
        ),
        (
            "a.sh: hipcc --offload-arch=gfx90a:xnack+,gfx90a:sramecc+:xnack-".into(),
            "a.sh: hipcc --offload-arch=gfx90a:sramecc+,gfx90a:sramecc-:xnack-".into(),
        ),
        (late.replace("LIST", "gfx900"), late.replace("LIST", "${A}")),
        (
            format!("p/p-1.ebuild: {detects}"),
            format!("p/PKGBUILD: {detects}"),
        ),
    ] {
        let is_note = |case: &str| tree(case).lint().findings[0].severity == Severity::Note;
        assert!(is_note(&harmless), "{harmless}");
        assert!(!is_note(&harmful), "{harmful}");
    }
}

#[test]
fn a_catalog_adds_packages_that_load_hip() {
    let layer = Layer::from_toml("[conventions]\nhip-packages = ['sitelib']", "site.toml");
    let sandbox = tree(r#"cmake: find_package(SiteLib)\nset(GPU_TARGETS gfx90a CACHE STRING "")"#);
    assert!(sandbox.lint().findings.is_empty());
    let outcome = sandbox.check_with(&Catalog::new([layer.unwrap()]).unwrap(), Rule::ALL);
    assert_eq!(outcome.findings[0].rule, Rule::IneffectiveSetting);
}

#[test]
fn a_catalog_adds_compilers_and_retired_flags() {
    let text = "[conventions]\ncompilers = ['sitecxx']\nretired-flags = { -mold = '-mnew' }";
    let catalog = Catalog::new([Layer::from_toml(text, "site.toml").unwrap()]).unwrap();
    for (case, rule) in [
        ("a.sh: cc -mold", Rule::RetiredFlag),
        (
            "a.sh: sitecxx --offload_arch=gfx90a",
            Rule::MisspeltVariable,
        ),
    ] {
        assert_eq!(rules_of(case), []);
        assert_eq!(
            tree(case).check_with(&catalog, Rule::ALL).findings[0].rule,
            rule
        );
    }
}

#[test]
fn a_survey_names_the_lines_that_decide_the_targets() {
    let sandbox = tree(
        r"cmake: if(CMAKE_CXX_COMPILER MATCHES hipcc)\nendif()\nset(GPU_TARGETS gfx906) |> Makefile: # gfx900\nARCH = gfx803 |> README.md: GPU_TARGETS=gfx1030 cmake .",
    );
    let survey = survey(&Catalog::builtin(), &sandbox.path("")).unwrap();
    let overrules: Vec<_> = survey
        .overrules
        .iter()
        .map(|it| (&*it.path, it.line))
        .collect();
    let targets: Vec<_> = survey
        .targets
        .iter()
        .map(|(name, at)| (&**name, at.line))
        .collect();
    assert_eq!(overrules, [("CMakeLists.txt", 4)]);
    let no_choice = tree("cmake: set(GPU_TARGETS gfx906)");
    let found = hiparch_scripts::lint::survey(&Catalog::builtin(), &no_choice.path(""));
    assert_eq!(found.unwrap().overrules.len(), 1);
    assert_eq!(targets, [("gfx906", 4), ("gfx803", 2)]);
    assert_eq!(survey.expects_hipcc.unwrap().line, 2);
}

#[test]
fn comments_silence_rules() {
    let wrong = misjudged(
        Rule::UnknownTarget,
        r#"
        a.sh: hipcc --offload-arch=gfx999 # hiparch: ignore[retired-flag]
        a.sh: # hiparch: ignore\ntrue\nhipcc --offload-arch=gfx999
        "#,
        r#"
        a.sh: hipcc --offload-arch=gfx999 # hiparch: ignore[retired-flag, unknown-target]
        a.sh: hipcc --offload-arch=gfx999\n# hiparch: ignore-file
        a.md: <!-- hiparch: ignore -->\nhipcc --offload-arch=gfx999
        cmake: # hiparch: ignore[unknown-target]\nset(DEFAULT_GPUS\n gfx906\n gfx999)
        "#,
    );
    assert_eq!(wrong, "");
}

#[test]
fn safe_edits_repair_their_findings() {
    let repairs = [
        (
            "hipcc --amdgpu-target=GFX906",
            "hipcc --offload-arch=gfx906",
        ),
        (
            "hipcc --offload-arch='gfx906;gfx908'",
            "hipcc --offload-arch='gfx906,gfx908'",
        ),
        (
            "cmake -DGPU_TARGETS=gfx906;gfx908 ..",
            "cmake -DGPU_TARGETS=\"gfx906;gfx908\" ..",
        ),
        (
            "cmake -DGPU_TARGETS=gfx906,gfx908 ..",
            "cmake -DGPU_TARGETS=\"gfx906;gfx908\" ..",
        ),
        ("A=gfx906;gfx908", "A=\"gfx906;gfx908\""),
        // These strings reach a shell again, where a new semicolon would end the command.
        (
            "eval \"cmake -DGPU_TARGETS=gfx906,gfx908\"",
            "eval \"cmake -DGPU_TARGETS=gfx906,gfx908\"",
        ),
    ];
    for (before, after) in repairs {
        let sandbox = Sandbox::new(&[
            ("a.sh", before),
            ("CMakeLists.txt", "list(LENGTH GPU_TARGETS n)"),
        ]);
        sandbox.fix(Rule::ALL);
        assert_eq!(sandbox.read("a.sh"), after);
    }
}

#[test]
fn definitions_nested_past_the_limit_are_still_checked() {
    let (open, close) = ("function(f)\n".repeat(5000), "endfunction()\n".repeat(5000));
    let text = format!("{open}set(A ${{GPU_TARGETS}} CACHE STRING \"\")\n{close}");
    let findings = Sandbox::new(&[("CMakeLists.txt", &text)]).lint().findings;
    let found: Vec<_> = findings.iter().map(|it| (it.rule, it.line)).collect();
    assert_eq!(found, [(Rule::StaleCache, 5001)]);
}

/// Names that hold a word of the rules, but not as a whole part.
const NEAR_MISSES: [&str; 7] = [
    "replace",
    "STATIC_ARCHIVE",
    "AUTOGRAD",
    "locale",
    "research",
    "retargeted",
    "LEGACY_API",
];
const COMMENTS: [&str; 4] = [
    "deprecated, replaced or removed",
    "separate_arguments(GPU_TARGETS) isn't used",
    "if local, detect with rocminfo --offload-arch=native",
    "cd other && cmake -DGPU_TARGETS=gfx90a -DCMAKE_HIP_ARCHITECTURES=gfx90a",
];

const PIECES: &str = "AMDGPU_TARGETS|GPU_TARGETS|-D|=|${|}|$(|(|)|\n|\r\n| |\"|'|\\|;|,|:|#|é|\u{feff}|{|[[|]]|\
    gfx90a|gfx9|xnack+|--offload-arch|--amdgpu-target|PYTORCH_ROCM_ARCH|\nset(|\nif(|)\n|\nendif()\n|CACHE|\
    \nfind_package(hip)\n|\nfunction(f)\n|\nf(|hipcc|cmake |cd |a://b|hiparch: ignore|.join(|@|\
    `|[|]|%|\t|- |&&|if |git clone |RUN |ENV |run: |$env:|-fgpu-rdc|HSA_OVERRIDE_GFX_VERSION|:-|{}|.format(";

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// In the cases, `a`, `A` and `B` are names that say nothing.
    #[test]
    fn unrelated_names_and_comments_change_no_finding(
        names in prop::sample::subsequence(NEAR_MISSES.to_vec(), 3).prop_shuffle(),
        comment in prop::sample::select(COMMENTS.to_vec()),
        rule in prop::sample::select(Rule::ALL),
    ) {
        for case in cases(&table(rule).concat()) {
            let words = case.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"_\\-".contains(c));
            let rename = |word: &str| {
                let name = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
                let index = ["a", "A", "B"].iter().position(|it| *it == name);
                index.map_or(word.to_owned(), |index| word.replacen(name, names[index], 1))
            };
            // A name at the start of a line follows the `\n` of the case.
            let renamed: String = match case.contains(r"\na") || case.contains(r"\nA") {
                true => case.to_owned(),
                false => words.map(rename).collect(),
            };
            let comment = |file: &str| match file.split_once(": ").unwrap() {
                (name, _) if [".md", ".rst", ".txt", ".json", ".bat", "Jenkinsfile"].iter().any(|it| name.ends_with(it)) || file.contains("#!") => file.to_owned(),
                ("build.rs", text) => format!(r"build.rs: // {comment}\n{text} // {comment}"),
                (name, text) => format!(r"{name}: # {comment}\n{text} # {comment}"),
            };
            let changed: Vec<_> = renamed.split(" |> ").map(comment).collect();
            let changed = changed.join(" |> ");
            prop_assert_eq!(rules_of(case), rules_of(&changed), "{}", changed);
        }
    }

    #[test]
    fn no_text_stops_a_check(texts in prop::collection::vec(
        prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..40),
        130,
    )) {
        let names = ["CMakeLists.txt", "a.sh", "a.py", "a.json", "a.md", "a.yml", "Dockerfile", "a.toml", "Makefile", "meson.build", "Jenkinsfile", "a.ps1", "a.bat"];
        let sandbox = Sandbox::new(&[]);
        for (index, text) in texts.iter().enumerate() {
            sandbox.write(&format!("{}/{}", index / names.len(), names[index % names.len()]), text.concat().as_bytes());
        }
        let outcome = sandbox.lint();
        prop_assert!(outcome.problems.is_empty());
        outcome.changes();
        for finding in outcome.findings {
            prop_assert!(finding.excerpt.get(finding.highlight).is_some());
        }
    }
}
