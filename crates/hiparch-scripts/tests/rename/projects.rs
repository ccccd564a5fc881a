//! Whole projects, in which one place decides what happens to another.

use super::*;

#[test]
fn vendored_code_that_reads_the_old_name_still_gets_the_list() {
    let lists = format!("{}<bridge>add_subdirectory(vendor/x)\n", OWN.1);
    migrates(
        &[(LISTS, &lists), ("vendor/x/CMakeLists.txt", "f(${OLD})\n")],
        &[Reason::Vendored],
    );
}

#[test]
fn a_subproject_that_is_also_built_alone_gets_its_own_fallback() {
    let lists = format!("{}add_subdirectory(sub)\n", OWN.1);
    migrates(&[(LISTS, &lists), ("sub/CMakeLists.txt", OWN.1)], &[]);
}

#[test]
fn code_that_may_run_at_any_time_puts_the_fallback_first() {
    migrates(
        &[
            (LISTS, "project(p)\n<fallback>include(${x})\n"),
            ("x.cmake", "f(${MOVE})\n"),
        ],
        &[],
    );
}

#[test]
fn a_project_is_left_whole_if_one_place_cannot_change() {
    let lists = "project(p)\nset(OLD a CACHE STRING \"\")\n";
    migrates(
        &[
            (LISTS, lists),
            ("a.cmake", "f(${OLD}\n"),
            ("a.sh", "cmake -DOLD=a\n"),
        ],
        &[Reason::Unparsed],
    );
    migrates(
        &[(LISTS, lists), ("a.cmake", "f(${OLD}) # hiparch: ignore\n")],
        &[Reason::Silenced],
    );
}

#[test]
fn a_variable_renamed_in_one_place_is_completed() {
    let findings = code(
        "<fallback>set(NEW a CACHE STRING \"\")\nif(NEW)\n  f(${MOVE})\nendif()\n",
        &[],
    );
    assert_eq!(findings, [(Rule::HalfRenamed, 4)]);
    let findings = code(
        "set(NEW a CACHE STRING \"\")\nset(OLD b)\nf(${OLD})\n",
        &[Reason::SetApart],
    );
    assert_eq!(findings, [(Rule::HalfRenamed, 3), (Rule::HalfRenamed, 4)]);
}

#[test]
fn a_script_that_renamed_its_variable_and_not_the_option_is_caught() {
    let lists = "project(p)\nset(NEW gfx90a CACHE STRING \"\")\nfind_package(hip)\n";
    let script = "build_gpu_targets=$2\noptions=\"$options -DMOVE=${build_gpu_targets}\"\n";
    let files = [
        (LISTS, lists),
        ("install.sh", script),
        ("README.md", "cmake -DMOVE=gfx90a\n"),
    ];
    assert_eq!(
        migrates(&files, &[]).1,
        [(Rule::HalfRenamed, 1), (Rule::HalfRenamed, 2)]
    );
}

#[test]
fn a_caller_ahead_of_its_project_is_caught() {
    let lists = "project(p)\n<fallback>set(CMAKE_HIP_ARCHITECTURES ${MOVE})\n";
    let (sandbox, findings) = migrates(&[(LISTS, lists), ("a.sh", "cmake -DNEW=gfx90a\n")], &[]);
    assert!(findings.contains(&(Rule::HalfRenamed, 1)));
    assert!(sandbox.lint().findings.is_empty());
}

/// A project with the old name as its option, followed by more code.
fn with_option(code: &str) -> String {
    format!("{}{code}\n", OWN.1)
}

#[test]
fn templates_of_any_language_keep_their_value() {
    beside("run.sh.in", "echo @MOVE@\n", &[]);
    beside("config.h.cmake", "#define T \"@MOVE@\"\nint n;\n", &[]);
    beside("version.py.in", "TARGETS = '@MOVE@'\n", &[]);

    let lists = with_option("<bridge>configure_file(${PROJECT_SOURCE_DIR}/NAME out)");
    for (name, text, reasons) in [
        ("a.h.in", "#define T \"${OLD}\"\n", &[Reason::Text][..]),
        ("b.h.in", "#cmakedefine OLD \"@MOVE@\"\n", &[Reason::Text]),
        ("c.h", "#define T \"@OLD@\"\n", &[]),
    ] {
        migrates(
            &[(LISTS, &lists.replace("NAME", name)), (name, text)],
            reasons,
        );
    }
    let lists = with_option("configure_file(run.sh.in run.sh @ONLY)");
    migrates(
        &[(LISTS, &lists), ("run.sh.in", "echo ${OLD}\n")],
        &[Reason::Environment],
    );
    let lists = with_option("<bridge>string(CONFIGURE [[${OLD}]] text)");
    migrates(&[(LISTS, &lists)], &[Reason::Text]);
}

#[test]
fn a_script_of_the_project_changes_with_its_caller() {
    let lists =
        with_option("execute_process(COMMAND cmake \"-DMOVE=${MOVE}\" -P ${dir}/gen.cmake)");
    migrates(
        &[
            (LISTS, &lists),
            ("gen.cmake", "file(WRITE x \"${MOVE}\")\n"),
        ],
        &[],
    );
}

#[test]
fn macros_and_properties_of_that_name_stay() {
    let lists = with_option(
        "target_compile_definitions(a PRIVATE OLD)\n\
         set_property(TARGET a PROPERTY OLD \"${MOVE}\")\n\
         get_target_property(MOVE a OLD)\n\
         set_property(CACHE MOVE PROPERTY STRINGS a b)",
    );
    migrates(&[(LISTS, &lists)], &[Reason::Text]);
}
