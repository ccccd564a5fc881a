//! Writes a selection in a consumer's dialect.

use indexmap::{IndexMap, IndexSet};

use super::{Consumer, DialectError, Numbering, Part, Setting, Spelling, Via};
use crate::target_variable::{COPY, CURRENT, DEPRECATED};
use crate::{Catalog, Feature, Processor, Selection, TargetId, check_clashes, flags, join};

/// What is asked for beside the selection.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extra {
    /// Build these processors with SRAM ECC on.
    pub sram_ecc: Vec<TargetId>,
    /// Clear the cache entries that an earlier configure would leave in effect.
    pub reconfigure: bool,
}

impl Consumer<'_> {
    /// The arguments and environment that make this consumer build exactly `selection`.
    pub fn spell(&self, selection: &Selection, extra: &Extra) -> Result<Spelling, DialectError> {
        let mut spelling = Spelling {
            consumer: self.dialect.consumer.clone(),
            version: self.version.clone(),
            source: self.dialect.source.clone(),
            ..Spelling::default()
        };
        log::debug!(
            "using the dialect of {self} (versions: {}; source: {})",
            self.dialect.range(),
            self.dialect.source
        );
        let mut stale = self.add_settings(selection, extra, &mut spelling)?;
        if let Some(inner) = self.bundled()? {
            let added = inner.add_settings(selection, extra, &mut spelling);
            stale.extend(added.map_err(|error| match error {
                DialectError::Refused { consumer, why } => {
                    self.refuse(format!("builds {consumer}, which {why}"))
                }
                other => other,
            })?);
        }
        if extra.reconfigure {
            if stale.is_empty() {
                return Err(self.refuse(
                    "takes no CMake options, so there is no cache entry to clear; \
                     remove its build directory instead",
                ));
            }
            let clearing = stale.iter().map(|name| format!("-U{name}"));
            spelling.args.splice(0..0, clearing);
        }
        spelling.notes = Vec::from_iter(IndexSet::<_>::from_iter(spelling.notes));
        Ok(spelling)
    }

    /// Whether a compiler may get several targets of `selection` in one flag.
    pub fn joins(&self, selection: &Selection) -> bool {
        self.dialect.one_flag && selection.build.len() > 1
    }

    /// Adds this row's own settings, and gives the cache entries that could outlive them.
    fn add_settings(
        &self,
        selection: &Selection,
        extra: &Extra,
        spelling: &mut Spelling,
    ) -> Result<IndexSet<String>, DialectError> {
        let dialect = &self.dialect;
        if !dialect.has_option() && !selection.build.is_empty() {
            let why = dialect.note.as_deref().unwrap_or_default();
            return Err(self.refuse(format!("has no option that selects targets: {why}")));
        }
        let build = self.with_sram_ecc(&selection.build, &extra.sram_ecc, &mut spelling.notes)?;
        if !build.is_empty() {
            spelling.args.extend_from_slice(&dialect.args);
        }
        let mut omitted = Vec::new();
        for setting in &dialect.settings {
            let items = match setting.list {
                Part::Build => self.build_items(&build, selection, &mut spelling.notes)?,
                Part::Dist => self.items(&selection.dist)?,
                Part::Test if self.is_whole_registry(&selection.test) => Vec::new(),
                Part::Test => self.items(&selection.test)?,
                Part::SramEcc => self.items(&extra.sram_ecc)?,
                Part::Bundle => Vec::from_iter(bundle(selection, &mut spelling.notes)),
            };
            if items.is_empty() {
                omitted.push(setting);
            } else {
                spelling.add(setting, &items);
            }
        }
        self.finish(&build, spelling);
        Ok(self.stale_entries(&omitted, build.is_empty()))
    }

    /// Adds what the targets need beside their names, and what the user should know.
    fn finish(&self, build: &[TargetId], spelling: &mut Spelling) {
        let dialect = &self.dialect;
        if build.is_empty() {
            let takes_dist = dialect.settings.iter().any(|it| it.list == Part::Dist);
            if !takes_dist && dialect.bundles.is_none() {
                spelling.notes.push(format!(
                    "no target is passed, so {self} will use its own default"
                ));
            }
            return;
        }
        spelling.notes.extend(dialect.note.clone());
        spelling.notes.extend(self.warnings(build));
        if build.iter().any(|target| self.catalog.is_generic(target)) {
            spelling.args.extend_from_slice(&dialect.generic_args);
            if dialect.numbering == Numbering::Own {
                spelling.notes.push(generic_note(self.catalog));
            }
        }
    }

    /// The build list with `:sramecc+` where it is wanted and the consumer has no option for that.
    fn with_sram_ecc(
        &self,
        build: &[TargetId],
        wanted: &[TargetId],
        notes: &mut Vec<String>,
    ) -> Result<Vec<TargetId>, DialectError> {
        let has_option = self
            .dialect
            .settings
            .iter()
            .any(|setting| setting.list == Part::SramEcc);
        let mut build = build.to_vec();
        for TargetId { processor, .. } in wanted {
            if !has_option && !self.takes_features() {
                return Err(
                    self.refuse("has neither an option for SRAM ECC nor the suffix :sramecc+")
                );
            }
            if self
                .catalog
                .processor(processor)
                .is_some_and(|facts| !facts.takes(Feature::Sramecc))
            {
                return Err(self.refuse(format!(
                    "cannot build {processor} with SRAM ECC: it has no sramecc setting"
                )));
            }
            let mut built = build
                .iter_mut()
                .filter(|target| target.processor == *processor)
                .peekable();
            if built.peek().is_none() {
                notes.push(format!(
                    "SRAM ECC is asked for {processor}, which is not among the targets passed"
                ));
            }
            for target in built.filter(|_| !has_option) {
                if target.sramecc == Some(false) {
                    return Err(self.refuse(format!(
                        "cannot build {target} with SRAM ECC: the ID turns it off"
                    )));
                }
                target.sramecc = Some(true);
            }
        }
        check_clashes(&build).map_err(Box::new)?;
        Ok(build)
    }

    fn items(&self, targets: &[TargetId]) -> Result<Vec<String>, DialectError> {
        self.check(targets)?;
        let names = &self.dialect.accepts.names;
        let spelled = targets.iter().map(TargetId::cmake_architecture);
        Ok(spelled
            .map(|id| names.get(&id).cloned().unwrap_or(id))
            .collect())
    }

    /// As `items`, but a product that has a name of its own goes by that name.
    fn build_items(
        &self,
        build: &[TargetId],
        selection: &Selection,
        notes: &mut Vec<String>,
    ) -> Result<Vec<String>, DialectError> {
        let own_names = &self.dialect.accepts.products;
        let mut items = IndexSet::new();
        for (target, usual) in build.iter().zip(self.items(build)?) {
            let products =
                (!own_names.is_empty()).then(|| self.catalog.products_of(&target.processor));
            let (named, others): (Vec<_>, Vec<_>) =
                (products.into_iter().flatten().map(|it| &it.name))
                    .partition(|name| selection.products.contains(*name));
            if named.is_empty() {
                let special = others.into_iter().filter(|it| own_names.contains_key(*it));
                notes.extend(special.map(|product| {
                    format!(
                        "{self} has another option for the {product}; name that product to get it"
                    )
                }));
                items.insert(usual.clone());
            }
            items.extend(
                named
                    .into_iter()
                    .map(|it| own_names.get(it).unwrap_or(&usual).clone()),
            );
        }
        if self.dialect.accepts.single && items.len() > 1 {
            return Err(self.refuse(format!(
                "needs a build of its own for each of {}",
                join(&selection.products, ", ")
            )));
        }
        Ok(Vec::from_iter(items))
    }

    /// That is the default test list, which is better left to the consumer's own registry.
    fn is_whole_registry(&self, targets: &[TargetId]) -> bool {
        self.catalog.entries().map(|entry| &entry.name).eq(targets)
    }

    /// Every cache entry that could outlive this configure. None if the consumer has no cache.
    fn stale_entries(&self, omitted: &[&Setting], no_target: bool) -> IndexSet<String> {
        if !self.dialect.settings.iter().any(Setting::is_cmake) {
            return IndexSet::new();
        }
        let own = self.dialect.stale.iter().map(String::as_str);
        let omitted = omitted.iter().filter(|setting| setting.via == Via::Cmake);
        // HIP's package writes these two once, and prefers them to whatever comes later.
        ([CURRENT, COPY].into_iter())
            .chain(no_target.then_some(DEPRECATED))
            .chain(own)
            .chain(omitted.map(|setting| setting.name.as_str()))
            .map(String::from)
            .collect()
    }
}

/// The environment variables through which some build would take `targets`, for a command of
/// which nothing is known. Where consumers share a name, the first row decides its form.
pub fn environment(catalog: &Catalog, targets: &[TargetId]) -> IndexMap<String, String> {
    let mut spelling = Spelling::default();
    for row in catalog.dialects().iter().filter(|row| row.before.is_none()) {
        let is_wanted =
            |it: &&Setting| it.via == Via::Env && it.list == Part::Build && it.is_plain_list();
        for setting in row.settings.iter().filter(is_wanted) {
            let consumer = Consumer {
                catalog,
                dialect: row.clone(),
                version: None,
                may_be_newer: true,
            };
            let items = consumer.items(targets).unwrap_or_default();
            if !items.is_empty() && !spelling.env.contains_key(&setting.name) {
                spelling.add(setting, &items);
            }
        }
    }
    spelling.env
}

/// A consumer that takes a bundle name needs one, even where a selection does not.
fn bundle(selection: &Selection, notes: &mut Vec<String>) -> Option<String> {
    if selection.bundle.is_some() || selection.build.is_empty() {
        return selection.bundle.clone();
    }
    let name = match selection.origins.len() {
        0 | 1 => join(&selection.build, "-"),
        _ => join(selection.origins.keys(), "-"),
    };
    notes.push(format!(
        "the bundle is named {name}; choose another name with --bundle-name"
    ));
    Some(name)
}

fn generic_note(catalog: &Catalog) -> String {
    let version = Processor::GENERIC_CODE_OBJECT;
    let loading = catalog.releases_where(|it| !it.generic.is_empty());
    let first = catalog.first_clang(|it| it.code_objects.contains(&version));
    let end = catalog.first_clang(|it| it.generic_by_default);
    let clangs = join(first.unwrap_or(0)..end.unwrap_or(0), " and ");
    let flag = flags::code_object_version(version);
    format!("generic targets need {loading}; upstream clang {clangs} also need {flag}")
}
