//! Runs discovery and every check, in order.

use std::path::PathBuf;

use hiparch_targets::{Catalog, Finding, TargetId, Version};
use schemars::JsonSchema;
use serde::Serialize;

use super::discovered::Discovered;
use super::probe::Prober;
use super::{Installation, Platform, Request, TargetCheck, Toolchain};
use super::{advice, assemble, decide, rules};
use crate::Env;

/// What was found, what was chosen and why, and what is wrong with it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The platform.
    pub platform: Platform,
    /// Why it is that platform.
    pub reason: String,
    /// The chosen installation, which is one of `installations`.
    pub root: Option<PathBuf>,
    /// The compiler of device code.
    pub compiler: Option<PathBuf>,
    /// The HIP version.
    pub version: Option<Version>,
    /// The chosen toolchain. Where there is none, a finding says why.
    pub toolchain: Option<Toolchain>,
    /// Every installation that was found, the preferred first.
    pub installations: Vec<Installation>,
    /// The answers for each of the platform's targets.
    pub targets: Vec<TargetCheck>,
    /// What is wrong, or worth knowing.
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    /// Whether no finding is an error. If so, there is a toolchain.
    pub fn is_fit(&self) -> bool {
        !self.findings.iter().any(Finding::is_error)
    }
}

/// Finds the toolchain for `request` and checks it. Whatever goes wrong becomes a finding.
pub fn diagnose(env: &Env, catalog: &Catalog, request: &Request) -> Diagnosis {
    let discovered = Discovered::new(env, request);
    let mut findings = Vec::new();
    let (platform, reason) = decide::platform(&discovered, &mut findings);
    log::debug!("platform {platform}: {reason}");
    findings.extend(rules::foreign_targets(platform, &request.targets));
    findings.extend(discovered.named_cxx.clone().err());

    let installation = decide::installation(&discovered, platform);
    let installation = installation.map_err(|missing| findings.push(missing)).ok();
    findings.extend(installation.and_then(|i| rules::declared_compiler(&discovered, platform, i)));
    let toolchain = installation
        .filter(|_| discovered.named_cxx.is_ok())
        .and_then(|installation| {
            let toolchain = assemble::toolchain(&discovered, catalog, platform, installation);
            toolchain.map_err(|missing| findings.push(missing)).ok()
        });

    let own = request
        .targets
        .iter()
        .filter(|target| Platform::of(target) == platform);
    let mut targets: Vec<_> = own
        .map(|t| TargetCheck::new(t, catalog, toolchain.as_ref()))
        .collect();
    if let Some(toolchain) = &toolchain {
        log::debug!(
            "chose {} with {}",
            toolchain.root.display(),
            toolchain.device_compiler
        );
        findings.extend(rules::check(&discovered, toolchain));
        if !request.no_probe && rules::can_compile(toolchain) {
            let prober = Prober::new(toolchain, catalog, &discovered.cache, request.time_limit());
            findings.extend(probe(&prober, &mut targets).or_else(|| prober.hidden_targets()));
        }
        findings.extend(advice::findings(&targets, catalog, toolchain));
    }

    Diagnosis {
        platform,
        reason,
        root: installation.map(|installation| installation.root.clone()),
        compiler: toolchain
            .as_ref()
            .map(|toolchain| toolchain.device_compiler.path.clone()),
        version: installation.and_then(|installation| installation.version.clone()),
        toolchain,
        installations: discovered.installations,
        targets,
        findings,
    }
}

/// Records a probe for each check, and returns what is wrong with the toolchain as a whole.
fn probe(prober: &Prober, checks: &mut [TargetCheck]) -> Option<Finding> {
    let targets: Vec<TargetId> = checks.iter().map(|check| check.target.clone()).collect();
    match prober.probe(&targets) {
        Ok((verdicts, fault)) => {
            let works = !fault.as_ref().is_some_and(Finding::is_error);
            for (check, verdict) in checks.iter_mut().zip(verdicts) {
                check.record(verdict, works);
            }
            fault
        }
        Err(no_answer) => Some(no_answer),
    }
}
