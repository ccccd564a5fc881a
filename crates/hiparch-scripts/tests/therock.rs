//! Reading TheRock's registry format.

use std::path::Path;

use hiparch_scripts::therock;
use hiparch_targets::{Catalog, CatalogError, join};

const DEFINITION: &str = r#"set_property(GLOBAL PROPERTY THEROCK_AMDGPU_TARGETS)
function(therock_add_amdgpu_target id name)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "PREVIEW" "" "FAMILY;EXCLUDE_TARGET_PROJECTS;PLATFORMS")
  if(unknowable)
  endif()
endfunction()
"#;

fn read(path: &Path, text: &str) -> Result<Catalog, CatalogError> {
    Catalog::new(therock::read(path, text)?)
}

/// Each target as `name label families exclusions`.
fn rows(text: &str) -> String {
    let catalog = read(Path::new("r.cmake"), &format!("{DEFINITION}{text}")).unwrap();
    let rows = catalog.entries().map(|row| {
        format!(
            "{} {:?} {:?} {:?}",
            row.name, row.label, row.families, row.exclude
        )
    });
    join(rows, "\n")
}

#[test]
fn every_spelling_of_a_call_gives_the_same_row() {
    let expected = r#"gfx1 "A (b)" ["x", "y"] {"p": "https://e.example/1", "q": ""}"#;
    for text in [
        "therock_add_amdgpu_target(gfx1 \"A (b)\" FAMILY x y EXCLUDE_TARGET_PROJECTS\n p # see https://e.example/1\n q)",
        "THEROCK_ADD_AMDGPU_TARGET (\"gfx1\" [[A (b)]] \"FAMILY\" x;y\r\n EXCLUDE_TARGET_PROJECTS \"p\" # https://e.example/1\r\n q\r\n)\r\n",
        "therock_add_amdgpu_target(gfx1 A\\ \\(b\\) FAMILY \"x;y\" #[[ z ]] EXCLUDE_TARGET_PROJECTS p #https://e.example/1\n q)",
        "set(f x)\nlist(APPEND f y)\nset(n 1)\ntherock_add_amdgpu_target(gfx${n} \"A (b)\" FAMILY ${f} EXCLUDE_TARGET_PROJECTS p # https://e.example/1\n q)",
        "therock_add_amdgpu_target(gfx1 \"A (b)\" FAMILY x PREVIEW FAMILY y PLATFORMS linux EXCLUDE_TARGET_PROJECTS p # https://e.example/1\n q)",
    ] {
        assert_eq!(rows(text), expected, "{text}");
    }
}

#[test]
fn only_a_file_that_defines_the_function_replaces() {
    let call = "therock_add_amdgpu_target(gfx1 A FAMILY dgpu-all)";
    let size = |text: &str| {
        read(Path::new("r.cmake"), text)
            .unwrap()
            .expand("dgpu-all")
            .unwrap()
            .len()
    };
    assert_eq!(size(call), 15);
    assert_eq!(size(&format!("\u{feff}{DEFINITION}{call}")), 1);
}

#[test]
fn a_forgotten_keyword_is_ignored_as_in_cmake_but_reported() {
    let layers = therock::read(
        Path::new("r.cmake"),
        "therock_add_amdgpu_target(gfx1 A lab)",
    )
    .unwrap();
    assert!(layers[0].target[0].families.is_empty());
    assert_eq!(
        layers[0].warnings,
        ["r.cmake:1: CMake ignores `lab`; is FAMILY missing before it?"]
    );
}

#[test]
fn includes_are_followed_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let custom = folder.path().join("therock_custom_amdgpu_targets.cmake");
    let text = format!(
        "{DEFINITION}therock_add_amdgpu_target(a A)\n\
         include(therock_custom_amdgpu_targets OPTIONAL)\ntherock_add_amdgpu_target(c C)"
    );
    let all = || {
        read(&folder.path().join("r.cmake"), &text)
            .map(|catalog| join(catalog.expand("all").unwrap(), " "))
    };
    assert_eq!(all().unwrap(), "a c");
    std::fs::write(&custom, "therock_add_amdgpu_target(b B)").unwrap();
    assert_eq!(all().unwrap(), "a b c");
    std::fs::write(&custom, "\ntherock_add_amdgpu_target(a A)").unwrap();
    assert_eq!(all().unwrap_err().place, format!("{}:2", custom.display()));
    std::fs::write(
        &custom,
        "include(\"${CMAKE_CURRENT_LIST_DIR}/therock_custom_amdgpu_targets.cmake\")",
    )
    .unwrap();
    assert!(all().unwrap_err().message.contains("nest more than 16"));
}

#[test]
fn what_cannot_be_followed_is_an_error_with_its_line() {
    let add = "therock_add_amdgpu_target";
    let doubling = format!(
        "set(a x)\n{}{add}(gfx1 ${{a}})",
        "set(a ${a}${a})\n".repeat(64)
    );
    for (text, line, message) in [
        (format!("\n{add}(gfx1 A"), 2, "no closing"),
        (
            format!("{add}(gfx1 A)\n{add}(gfx1 B)"),
            2,
            "already defined in r.cmake:1",
        ),
        (
            format!("{add}(gfx1)"),
            1,
            "needs a target and a product name",
        ),
        (format!("{add}(gfx1 FAMILY x)"), 1, "no product name"),
        (
            format!("{add}(gfx1 A FAMILY x EXCLUDE_PROJECTS p)"),
            1,
            "no keyword EXCLUDE_PROJECTS",
        ),
        (
            format!("{add}(gfx1 A FAMILY ${{x}})"),
            1,
            "cannot follow ${x}",
        ),
        (format!("{add}($ENV{{T}} A)"), 1, "cannot follow $ENV{T}"),
        (
            format!("set(x a CACHE STRING \"\")\n{add}(${{x}} A)"),
            2,
            "cannot follow ${x}",
        ),
        (
            format!("set(x a)\nif(WIN32)\nset(x b)\nendif()\n{add}(${{x}} A)"),
            5,
            "cannot follow ${x}",
        ),
        (
            format!("set(x a b)\nlist(REMOVE_ITEM x a)\n{add}(${{x}} A)"),
            3,
            "cannot follow ${x}",
        ),
        (
            format!("if(WIN32)\n{add}(gfx1 A)\nendif()"),
            2,
            "the if() of line 1",
        ),
        (
            format!("foreach(t a b)\n{add}(${{t}} A)\nendforeach()"),
            2,
            "the foreach() of line 1",
        ),
        (
            format!("macro(mine)\n{add}(gfx1 A)\nendmacro()\nmine()"),
            4,
            "cannot follow mine()",
        ),
        (
            "set_property(GLOBAL APPEND PROPERTY THEROCK_AMDGPU_TARGETS a)".into(),
            1,
            "cannot follow",
        ),
        ("include(missing)".into(), 1, "cannot include"),
        ("\nfunction(f)".into(), 2, "no endfunction()"),
        ("if(A)".into(), 1, "no endif()"),
        (doubling, 66, "cannot follow ${a}"),
    ] {
        let error = read(Path::new("r.cmake"), &text).unwrap_err();
        assert_eq!(error.place, format!("r.cmake:{line}"), "{text}: {error}");
        assert!(error.message.contains(message), "{text}: {error}");
    }
}
