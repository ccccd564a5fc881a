//! What a program sees of the hardware, under one environment and one ROCm release.

use std::sync::Arc;

use hiparch_targets::{Catalog, Finding, Release, Severity, Version};

use super::device::{Hardware, UNIDENTIFIED};
use super::{Gpu, Gpus, forced_spirv, gfx_override, mask, modes, switches};
use crate::Env;

impl Gpus {
    /// The same hardware under another environment, and under the rules of ROCm `rocm`. With no
    /// release, the newest rules apply and every GPU counts as known.
    pub fn under(&self, env: &Env, catalog: &Catalog, rocm: Option<&Version>) -> Self {
        Self::of(self.hardware.clone(), env, catalog, rocm)
    }

    /// Whether every GPU that was seen is among `gpus`.
    pub fn is_whole(&self) -> bool {
        self.findings.iter().all(|it| it.rule != UNIDENTIFIED)
    }

    /// The finding that keeps programs from using the GPUs, whatever code they have.
    pub fn obstacle(&self) -> Option<&Finding> {
        let none_visible = !self.gpus.iter().any(|gpu| gpu.visible);
        let stops = |finding: &&Finding| match finding.rule {
            gfx_override::POINTLESS => false,
            gfx_override::UNSAFE => true,
            // A tool that lists the GPUs gave no answer. A program may still see them.
            UNIDENTIFIED if !finding.is_error() => false,
            _ => none_visible && finding.severity > Severity::Note,
        };
        self.findings.iter().find(stops)
    }

    pub(super) fn of(
        hardware: Arc<Hardware>,
        env: &Env,
        catalog: &Catalog,
        rocm: Option<&Version>,
    ) -> Self {
        let release = rocm.map(|version| catalog.release(version));
        let mut list = Self {
            gpus: hardware.gpus.clone(),
            preferred: None,
            sources: hardware.sources.clone(),
            rocm: rocm.cloned(),
            findings: hardware.findings.clone(),
            hardware: hardware.clone(),
        };
        if hardware.is_topology {
            modes::apply(&mut list.gpus, hardware.noretry, env, catalog);
        }
        gfx_override::apply(&mut list, env, catalog, release);
        mask::apply(&mut list, env, release);
        if let Some(release) = release {
            report_unknown(&mut list, release, catalog);
        }
        gfx_override::judge(&mut list, env, catalog, release);
        prefer_discrete(&mut list, env);
        if let Some(finding) = forced_spirv(env, release) {
            list.gpus
                .iter_mut()
                .for_each(|it| it.spirv_only = it.is_amd());
            let matters = list.gpus.iter().any(|it| it.spirv_only && it.visible);
            list.findings.extend(matters.then_some(finding));
        }
        switches::block(&mut list, env, release);
        // Last, since `native` and `verify` still want these GPUs.
        for gpu in &mut list.gpus {
            if let Some(cause) = gpu.blocked_by.clone() {
                gpu.hide(&cause);
            }
        }
        list
    }
}

/// Reports the GPUs that the release does not know. [`mask::apply`] has left them without a number.
fn report_unknown(list: &mut Gpus, release: &Release, catalog: &Catalog) {
    let any_left = list.gpus.iter().any(|gpu| gpu.device.is_some());
    for gpu in list
        .gpus
        .iter_mut()
        .filter(|gpu| gpu.visible && gpu.device.is_none())
    {
        let releases = catalog.releases_where(|it| it.sees(&gpu.effective));
        let severity = if any_left {
            Severity::Warning
        } else {
            Severity::Error
        };
        let name = format!("ROCm {}", release.since);
        let message = format!(
            "{name} does not know {}, so it leaves out node {}",
            gpu.effective, gpu.node
        );
        list.findings.push(Finding::new(
            severity,
            "gpu-unsupported",
            message,
            format!("use {releases}"),
        ));
        gpu.blocked_by.get_or_insert(name);
    }
}

/// Programs take device 0, which on a desktop is often the processor's own small GPU.
fn prefer_discrete(list: &mut Gpus, env: &Env) {
    let offered = list.offered();
    let integrated = offered.iter().find(|gpu| gpu.integrated);
    let discrete = offered.iter().find(|gpu| !gpu.integrated);
    let preferred = discrete.or(integrated).map(|gpu| gpu.effective.clone());
    let pair = integrated.zip(discrete.filter(|gpu| gpu.is_amd()));
    let finding = pair.map(|(integrated, discrete)| {
        let describe = |gpu: &Gpu| format!("node {} ({})", gpu.node, gpu.target);
        let (integrated, discrete) = (describe(integrated), describe(discrete));
        let message = format!("{integrated} is integrated; where one GPU must be chosen, prefer the discrete {discrete}");
        let change = list.showing(|gpu| !gpu.integrated, env);
        let fix = change.fix("hide the integrated GPU from programs and from `native`");
        Finding::note("integrated-gpu", message, fix)
    });
    list.preferred = preferred;
    list.findings.extend(finding);
}
