//! Names that source trees use.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

macro_rules! conventions {
    ($($(#[$doc:meta])* $name:ident: $kind:ty,)*) => {
        /// Names that source trees use, for `lint` and `migrate`. A catalog adds to each list.
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        #[non_exhaustive]
        pub struct Conventions {
            $($(#[$doc])* pub $name: $kind,)*
        }

        impl Conventions {
            pub(super) fn extend(&mut self, more: Self) {
                $(self.$name.extend(more.$name);)*
            }
        }
    };
}

conventions! {
    /// CMake packages that load HIP's package, which then reads `GPU_TARGETS`.
    hip_packages: Vec<String>,
    /// CMake packages that are known not to.
    plain_packages: Vec<String>,
    /// CMake targets that carry the compiler flags of HIP's package.
    device_targets: Vec<String>,
    /// CMake commands that keep the targets which the compiler knows, each with its module.
    filters: BTreeMap<String, String>,
    /// Projects that compile no device code, such as tools, headers and wrappers.
    need_no_list: Vec<String>,
    /// For a variable, the words in the names of the container images that set it.
    set_by_images: BTreeMap<String, Vec<String>>,
    /// Programs and functions that list the GPUs of the machine.
    detectors: Vec<String>,
    /// Computers that scripts are named after, in lower case, each with the processors of its GPUs.
    machines: BTreeMap<String, Vec<String>>,
    /// The letters before the number in a name for a GPU, in lower case.
    chip_prefixes: Vec<String>,
    /// Words in the names of C++ compilers, and of the variables that hold one.
    compilers: Vec<String>,
    /// The compilers that know HIP.
    hip_compilers: Vec<String>,
    /// The compilers that only ROCm has.
    rocm_compilers: Vec<String>,
    /// The compilers that take every C++ source for HIP.
    hip_drivers: Vec<String>,
    /// Environment variables from which those take their targets.
    driver_variables: Vec<String>,
    /// Python modules that compile device code when the program runs.
    runtime_compilers: Vec<String>,
    /// Compiler flags that have been dropped, each with what took its place.
    retired_flags: BTreeMap<String, String>,
    /// The systems in the labels of CI runners that have no AMD GPU, as in `ubuntu-24.04`.
    hosted_runners: Vec<String>,
    /// Programs that run what was built.
    launchers: Vec<String>,
    /// Programs that run it on other nodes.
    schedulers: Vec<String>,
    /// Variables and functions that name the checkout itself.
    checkout_names: Vec<String>,
    /// Words in the names of directories for a build.
    build_directories: Vec<String>,
    /// Words in the names of directories whose programs are built to be tried.
    trial_directories: Vec<String>,
    /// Directories that hold other projects' code, in lower case.
    vendor_directories: Vec<String>,
    /// Directories that hold a repository's own projects, although each has a licence file.
    member_directories: Vec<String>,
    /// Scripts that copy another project into the directory for which `*` stands.
    sync_scripts: Vec<String>,
}
