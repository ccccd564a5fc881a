//! Options that are passed to a project which never reads them.

mod definition;
mod other_project;
mod own_default;
mod undeclared;
mod variable;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Role, Use};
use crate::lint::project::is_target_flag;

pub(super) const RULE: Description = Description {
    rule: Rule::IgnoredOption,
    id: "ignored-option",
    severity: Severity::Error,
    summary: "The project never reads the option that is passed",
    explanation: "hip::device reads GPU_TARGETS, the HIP language reads CMAKE_HIP_ARCHITECTURES, \
        and neither reads the environment or a name that is spelt nearly right. A Makefile or a \
        Python package reads only the names that it was written for. The build goes on with its \
        default targets.",
    keywords: |_| vec!["-DGPU_", "-DAMDGPU_", "-DCMAKE_HIP_", "GPU_ARCH"],
    checks: &[
        Check::Setting(check),
        Check::Setting(other_project::superseded),
    ],
};

/// Each part gives the message and the help, if the option is ignored.
fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (message, help) = match at.role {
        Role::Assign(_) if script.is_cmake() => own_default::check(context, script, at),
        _ if script.is_cmake() => None,
        Role::Define if script.command(at).is("meson") => undeclared::by_meson(context, at),
        Role::Define => definition::check(context, script, at),
        Role::Flag if is_target_flag(at) => definition::flag(context, script, at),
        Role::Flag => undeclared::by_script(context, script, at),
        Role::Argument if at.within == Some("--build-arg") => None,
        Role::Export(_) | Role::Argument => variable::check(context, script, at),
        _ => None,
    }?;
    let fault = Fault::at(script, at, message).help(help);
    // A flag does add its targets, so the build only holds more than was meant.
    Some(if is_target_flag(at) {
        fault.weigh(Severity::Warning)
    } else {
        fault
    })
}
