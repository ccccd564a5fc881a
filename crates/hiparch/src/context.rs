//! What every command starts from: the environment, `hiparch.toml` and the catalog.

use std::ops::Deref;
use std::path::PathBuf;

use anyhow::Result;
use hiparch_binaries::{Installation, Inventory, ReadOptions};
use hiparch_build::Project;
use hiparch_host::gpu::{GpuError, Gpus, LazyGpus};
use hiparch_host::{Config, Env, read_catalogs};
use hiparch_scripts::therock;
use hiparch_targets::{Catalog, Layer, Request, Selection, TargetId};

use crate::args::{GlobalArgs, SelectionArgs};
use crate::output;

pub struct Context {
    pub env: Env,
    pub config: Config,
    pub catalog: Catalog,
    /// What the catalog was made from, beyond the built-in data.
    pub layers: Vec<Layer>,
    /// The files given with `--catalog`.
    pub catalog_flags: Vec<PathBuf>,
    gpus: LazyGpus,
}

impl Context {
    pub fn new(args: &GlobalArgs) -> Result<Self> {
        let config = match &args.config {
            _ if args.no_config => Config::default(),
            Some(path) => Config::read(path)?,
            None => Config::find(&std::env::current_dir()?)?,
        };
        let layers = read_catalogs(config.catalogs.iter().chain(&args.catalog), therock::read)?;
        layers
            .iter()
            .flat_map(|layer| &layer.warnings)
            .for_each(output::warning);
        let catalog = Catalog::new(layers.iter().cloned())?;
        log::debug!("the families are from {}", catalog.revisions().join("; "));
        Ok(Self {
            env: Env::process(),
            config,
            catalog,
            layers,
            catalog_flags: args.catalog.clone(),
            gpus: LazyGpus::default(),
        })
    }

    /// The same, as the library takes it.
    pub fn project(&self) -> Project<'_> {
        Project {
            env: &self.env,
            config: &self.config,
            catalog: &self.catalog,
            layers: &self.layers,
            extra_catalogs: &self.catalog_flags,
            gpus: &self.gpus,
        }
    }

    /// The flags, with `hiparch.toml` for what they leave out.
    pub fn request(&self, args: &SelectionArgs) -> Request {
        Request::from(args).over(&self.config.select)
    }

    /// Resolves a request, and tells the user what was dropped or replaced.
    pub fn run_request(&self, request: &Request) -> Result<Selection> {
        let result = self
            .project()
            .resolve(request)
            .inspect_err(output::selection::explain_failure);
        Ok(result.inspect(output::selection::explain)?)
    }

    pub fn select(&self, args: &SelectionArgs) -> Result<Selection> {
        self.run_request(&self.request(args))
    }

    /// For commands that also work with no selection.
    pub fn select_if_given(&self, args: &SelectionArgs) -> Result<Option<Selection>> {
        let request = self.request(args);
        request
            .selects()
            .then(|| self.run_request(&request))
            .transpose()
    }

    /// The targets of NAMEs that stand for GPUs, if there are any. A chip that is newer than the
    /// catalog counts if it `is_known` to the input.
    pub fn targets(
        &self,
        names: &[String],
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Vec<TargetId>> {
        let native = || self.native(|found| Ok(found.native()?));
        match names {
            [] => Ok(Vec::new()),
            _ => self.catalog.gpus(&names.join(" "), is_known, native),
        }
    }

    /// The GPUs that `--for` or `--keep` names. `input` is only read for a chip that is newer
    /// than the catalog, which counts if there is code for it.
    pub fn gpus<T: From<TargetId> + PartialEq>(
        &self,
        names: &[String],
        input: &impl Deref<Target = Inventory>,
        native: impl Fn(&Gpus) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let has_code = |processor: &str| input.bytes().keys().any(|it| it.processor == processor);
        (self.catalog).gpus(&names.join(" "), has_code, || self.native(&native))
    }

    /// Reads an installation, and shows the progress.
    pub fn installation(&self, paths: &[PathBuf], options: ReadOptions) -> Installation {
        output::progress::watch(|progress| {
            let options = ReadOptions {
                progress: Some(progress),
                ..options
            };
            Installation::read(&self.catalog, paths, options)
        })
    }

    /// What `take` makes of the NAME `native`. Warns if there may be more GPUs.
    pub fn native<T>(&self, take: impl Fn(&Gpus) -> Result<T>) -> Result<T> {
        take(self.detected()?).inspect(|_| self.gpus.doubts().for_each(output::warning))
    }

    /// This machine's GPUs.
    pub fn detected(&self) -> Result<&Gpus, GpuError> {
        self.gpus.get(&self.env, &self.catalog)
    }
}
