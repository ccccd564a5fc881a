//! Compares what a build folder was asked for with what it will build.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hiparch_targets::{Catalog, TargetId, check_clashes, join};
use schemars::JsonSchema;
use serde::Serialize;

use super::generated::Step;
use super::setting::{self, HIPCC_APPEND, HIPCC_DEFAULT, Variables, as_target, canonical};
use super::{BuildFolder, Place, Setting, repair};

/// What a build folder will build, and where that differs from what it was told.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Audit {
    /// The build folder.
    pub path: PathBuf,
    /// The targets that the compiler will get, valid or not.
    pub in_force: BTreeSet<String>,
    /// The targets in the flags of the build files. Null if there are no such files to read.
    pub flags: Option<BTreeSet<String>>,
    /// Every cache entry and variable that names targets.
    pub settings: Vec<Setting>,
    /// The valid targets among those in force.
    #[serde(skip)]
    pub targets: Vec<TargetId>,
    /// What is wrong.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// Something wrong with a build folder.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Whether the build is certain to fail, or to hold other targets than were asked for.
    pub is_error: bool,
    /// The stable name of the check.
    pub rule: &'static str,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: String,
}

impl Problem {
    fn error(rule: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self {
            is_error: true,
            rule,
            message,
            fix: fix.into(),
        }
    }

    fn warning(rule: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self {
            is_error: false,
            ..Self::error(rule, message, fix)
        }
    }
}

impl BuildFolder {
    /// Finds the targets in force, and checks every setting and `wanted` against them.
    /// `variables` looks up the environment that the build will run in.
    pub fn audit(&self, wanted: &[TargetId], variables: Variables, catalog: &Catalog) -> Audit {
        let mut settings = setting::collect(self, variables, catalog);
        let flags = self.generated.as_ref().map(|_| {
            let words = self
                .device_compiles()
                .flat_map(|step| step.flags.targets.clone());
            canonical(&words.collect(), catalog)
        });
        let in_force = self.in_force(flags.as_ref(), &settings);
        let chosen = flags
            .as_ref()
            .filter(|flags| !flags.is_empty())
            .unwrap_or(&in_force);
        for setting in &mut settings {
            setting.in_force = match (setting.place, setting.name.as_str()) {
                (Place::Environment, name) if name == HIPCC_APPEND => true,
                (Place::Environment, name) if name != HIPCC_DEFAULT => false,
                _ => !chosen.is_empty() && !setting.is_against(chosen),
            };
        }
        let mut audit = Audit {
            path: self.dir.clone(),
            targets: in_force
                .iter()
                .filter_map(|word| as_target(word, catalog))
                .collect(),
            in_force,
            flags,
            settings,
            problems: vec![],
        };
        let wanted = wanted.iter().map(TargetId::to_string).collect();
        let checks = Checks {
            folder: self,
            audit: &audit,
            wanted,
            catalog,
        };
        audit.problems = checks.all();
        audit
    }

    fn in_force(&self, flags: Option<&BTreeSet<String>>, settings: &[Setting]) -> BTreeSet<String> {
        let first = |test: &dyn Fn(&Setting) -> bool| {
            let targets = settings
                .iter()
                .find(|setting| test(setting))
                .and_then(|s| s.targets.clone());
            targets.unwrap_or_default()
        };
        let mut targets = match flags {
            // hiparch's own compiler driver adds the targets itself.
            Some(flags) if !flags.is_empty() || !self.uses_hiparch() => flags.clone(),
            _ => first(&|setting| setting.place == Place::Cache),
        };
        if self.uses_hipcc() {
            if targets.is_empty() {
                targets = first(&|setting| setting.name == HIPCC_DEFAULT);
            }
            targets.extend(first(&|setting| setting.name == HIPCC_APPEND));
        }
        targets
    }
}

struct Checks<'a> {
    folder: &'a BuildFolder,
    audit: &'a Audit,
    wanted: BTreeSet<String>,
    catalog: &'a Catalog,
}

impl Checks<'_> {
    fn all(&self) -> Vec<Problem> {
        let problems = [
            self.no_build_files(),
            self.disagreement(),
            self.invalid_targets(),
            self.build_machine_targets(),
            self.clash(),
            self.default_target(),
            self.partial_targets(),
            self.device_link(),
            self.code_object_version(),
            self.other_languages(),
        ];
        problems.into_iter().flatten().collect()
    }

    /// What the user most likely means: the NAMEs, or else a setting that is being ignored.
    fn goal(&self) -> Option<&BTreeSet<String>> {
        let lists = self
            .audit
            .settings
            .iter()
            .filter(|setting| !setting.is_flags);
        let mut lists = lists.filter_map(|setting| setting.targets.as_ref());
        let ignored = lists
            .clone()
            .find(|targets| **targets != self.audit.in_force);
        let mut candidates = [Some(&self.wanted), ignored, lists.next()]
            .into_iter()
            .flatten();
        let is_valid = |word: &String| as_target(word, self.catalog).is_some();
        candidates.find(|targets| !targets.is_empty() && targets.iter().all(is_valid))
    }

    fn fix(&self) -> String {
        let placeholder = BTreeSet::from(["TARGET".to_owned()]);
        repair::advice(
            self.folder,
            &self.audit.settings,
            self.goal().unwrap_or(&placeholder),
        )
    }

    fn no_build_files(&self) -> Option<Problem> {
        self.audit.flags.is_none().then(|| {
            Problem::warning(
                "build-files-missing",
                format!(
                    "{} has no Ninja or Make files, so only its cache was read",
                    self.audit.path.display()
                ),
                "let the configure finish, with the Ninja or a Makefile generator",
            )
        })
    }

    fn disagreement(&self) -> Option<Problem> {
        let Audit {
            settings, in_force, ..
        } = self.audit;
        let list = |targets: &BTreeSet<String>| join(targets, ";");
        let against = settings
            .iter()
            .filter(|setting| setting.is_against(in_force));
        let mut claims: Vec<_> = against
            .map(|setting| format!("{setting} is {}", setting.value))
            .collect();
        if !self.wanted.is_empty() && self.wanted != *in_force {
            claims.insert(0, format!("you ask for {}", list(&self.wanted)));
        }
        let but = (!claims.is_empty()).then(|| format!(", but {}", claims.join(", and ")));
        if in_force.is_empty() {
            let message = format!(
                "no target reaches the compiler, so it picks one itself{}",
                but.unwrap_or_default()
            );
            return Some(Problem::error("build-no-targets", message, self.fix()));
        }
        let followed: Vec<_> = settings.iter().filter(|setting| setting.in_force).collect();
        let source = if followed.is_empty() {
            "the project itself".to_owned()
        } else {
            join(followed, " and ")
        };
        let message = format!("{} is in force, from {source}{}", list(in_force), but?);
        Some(Problem::error("build-disagrees", message, self.fix()))
    }

    fn invalid_targets(&self) -> Option<Problem> {
        let is_invalid =
            |word: &&String| *word != "native" && as_target(word, self.catalog).is_none();
        let words: Vec<_> = self
            .audit
            .in_force
            .iter()
            .filter(is_invalid)
            .map(|w| format!("{w:?}"))
            .collect();
        (!words.is_empty()).then(|| {
            let message = format!(
                "the compiler will be given {}, which it does not take as a target",
                words.join(", ")
            );
            Problem::error("build-invalid-target", message, self.fix())
        })
    }

    fn build_machine_targets(&self) -> Option<Problem> {
        self.audit.in_force.contains("native").then(|| {
            Problem::warning(
                "build-native",
                "`native` goes to the compiler, which fails on it before LLVM 16 and wherever there is no GPU".to_owned(),
                "pass the output of `hiparch resolve native` in its place",
            )
        })
    }

    fn clash(&self) -> Option<Problem> {
        // Two CMake targets may well differ; only one command line can clash.
        let targets_of = |step: &Step| -> Vec<_> {
            step.flags
                .targets
                .iter()
                .filter_map(|word| as_target(word, self.catalog))
                .collect()
        };
        let mut lists: Vec<_> = self.folder.device_compiles().map(targets_of).collect();
        if lists.is_empty() {
            lists.push(self.audit.targets.clone());
        }
        let clash = lists
            .iter()
            .find_map(|targets| check_clashes(targets).err())?;
        Some(Problem::error(
            "build-clash",
            clash.to_string(),
            "configure again without one of the two",
        ))
    }

    fn default_target(&self) -> Option<Problem> {
        let has_targets = self
            .audit
            .flags
            .as_ref()
            .is_some_and(|flags| !flags.is_empty());
        let owners = owners(
            self.folder
                .device_compiles()
                .filter(|step| step.flags.targets.is_empty()),
        )?;
        (has_targets && !self.folder.uses_hiparch()).then(|| {
            Problem::error(
                "build-no-targets",
                format!(
                    "{owners} compiles HIP with no target flag, so the compiler picks one itself"
                ),
                "link it to hip::device, or set its HIP_ARCHITECTURES property",
            )
        })
    }

    fn partial_targets(&self) -> Option<Problem> {
        let all = self.audit.flags.as_ref()?;
        let is_partial = |step: &&Step| {
            !step.flags.targets.is_empty() && canonical(&step.flags.targets, self.catalog) != *all
        };
        let owners = owners(self.folder.device_compiles().filter(is_partial))?;
        Some(Problem::warning(
            "build-partial",
            format!("{owners} is compiled for only some of {}", join(all, ";")),
            "run `hiparch verify` on the result, to see whether each GPU is served",
        ))
    }

    /// With relocatable device code, it is the link that generates code for the targets.
    fn device_link(&self) -> Option<Problem> {
        let all = self
            .audit
            .flags
            .as_ref()
            .filter(|all| !all.is_empty() && !self.folder.uses_hiparch())?;
        let is_blind = |step: &&Step| {
            step.language.is_none() && step.flags.is_relocatable && step.flags.targets.is_empty()
        };
        let owners = owners(self.folder.steps().filter(is_blind))?;
        let flags = join(
            all.iter().map(|target| format!("--offload-arch={target}")),
            " ",
        );
        Some(Problem::error(
            "build-link-targets",
            format!(
                "{owners} links relocatable device code with no target flag, so the compiler picks one itself"
            ),
            format!("add {flags} to its link options"),
        ))
    }

    fn code_object_version(&self) -> Option<Problem> {
        let is_generic = |word: &String| {
            let id = as_target(word, self.catalog);
            id.is_some_and(|id| {
                self.catalog
                    .processor(&id.processor)
                    .is_some_and(|p| p.is_generic())
            })
        };
        let is_too_old = |step: &&Step| {
            step.flags
                .code_object_version
                .is_some_and(|version| version < 6)
                && step.flags.targets.iter().any(is_generic)
        };
        let owners = owners(self.folder.device_compiles().filter(is_too_old))?;
        Some(Problem::error(
            "build-code-object",
            format!("{owners} has a generic target and pins a code object version below 6"),
            "use -mcode-object-version=6",
        ))
    }

    fn other_languages(&self) -> Option<Problem> {
        let is_hit = |step: &&Step| {
            matches!(step.language.as_deref(), Some("C" | "Fortran")) && step.flags.is_hip
        };
        let owners = owners(self.folder.steps().filter(is_hit))?;
        Some(Problem::error(
            "build-other-language",
            format!("{owners} gives HIP's flags to its C or Fortran compiler too"),
            "move those sources to a CMake target without hip::device, or use CMake's HIP language",
        ))
    }
}

/// The CMake targets of `steps` as the subject of a sentence, if there are any.
fn owners<'a>(steps: impl Iterator<Item = &'a Step>) -> Option<String> {
    let names: BTreeSet<_> = steps.map(|step| &step.owner).collect();
    let first = names.first()?;
    Some(match names.len() - 1 {
        0 => format!("the CMake target {first}"),
        others => format!("the CMake target {first}, like {others} more,"),
    })
}
