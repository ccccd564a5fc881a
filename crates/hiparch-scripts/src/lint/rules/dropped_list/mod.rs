//! A list that the user gives, and that is lost on its way to the build.

mod build;
mod spack;
mod variable;

use super::{Check, Description, Rule, Severity};

pub(super) const RULE: Description = Description {
    rule: Rule::DroppedList,
    id: "dropped-list",
    severity: Severity::Warning,
    summary: "The user's targets do not reach the build",
    explanation: "Spack hands amdgpu_target neither to CMake nor to dependencies by itself. \
        Make hands no variable to hipcc, and CMake none to a custom command or an external \
        project. Docker forgets an ARG at the next FROM. GitHub makes an empty text of a matrix \
        key that no job has, and that text replaces the default. Each time the build goes on \
        with other targets than the user chose. Pass the list on.",
    keywords: |_| vec!["+rocm", "gpu-target", "ROCM_GPU"],
    checks: &[
        Check::Script(spack::dependencies),
        Check::Script(spack::own_build),
        Check::Setting(spack::first_only),
        Check::Setting(variable::unset),
        Check::List(variable::late),
        Check::Setting(variable::overwritten),
        Check::Setting(variable::shadowed),
        Check::Name(variable::unread),
        Check::Command(build::check),
    ],
};
