//! Follows the plan through compression and archives, down to the binaries that it names.

use std::io::BufRead;

use super::archive::ar::Ar;
use super::archive::tar::Tar;
use super::archive::zip::Zip;
use super::archive::{Archive, Changes, Content, Package};
use super::error::{At, Error};
use super::plan::Plan;
use super::report::{Note, Rewritten};
use super::scratch::Scratch;
use super::{binary, members};
use crate::Location;
use crate::codec::{Codec, encode};
use crate::container::Kind;
use crate::extent::{Extent, Window};
use crate::format::HEAD;

pub(super) struct Rewriter<'a> {
    pub plan: &'a Plan<'a>,
    pub scratch: &'a Scratch,
    /// What the user gave.
    pub input: &'a Location,
}

impl Rewriter<'_> {
    /// Carries out the plan for the members of `archive`.
    pub fn members<A: Archive>(&self, archive: &A) -> Result<Changes<A::Stored>, Error> {
        members::rewrite(
            archive,
            self.plan,
            self.input,
            &|path, content| match content {
                Content::Extent(file) => self.file(path, &file),
                Content::Stream(plain) => self.file(path, &self.unpack(path, plain)?),
            },
        )
    }

    fn file(&self, path: &Location, file: &Extent) -> Result<Rewritten, Error> {
        let head = file.read_at(0, file.len().min(HEAD as u64)).at(path)?;
        let Some(kind) = Kind::detect(&head) else {
            return match (Codec::detect(&head), self.plan.choice(path)) {
                (Some(codec), _) => self.compressed(path, file, codec),
                (None, Some(choice)) => binary::rewrite(file, choice, self.scratch).at(path),
                (None, None) => Err("it has changed since it was scanned").at(path),
            };
        };
        let unsupported = |kind| Err(Error::unsupported(path, kind));
        match kind {
            Kind::Zip => self.package(path, Zip::read(path, file, self.scratch)?),
            Kind::Tar => self.package(path, Tar::read(path, file)?),
            Kind::Ar => self.package(path, Ar::read(path, file)?),
            // Packages record digests and signatures, which a rewrite would break.
            Kind::Deb => unsupported("a Debian package"),
            Kind::Rpm => unsupported("an RPM package"),
            Kind::Cpio => unsupported("a cpio archive"),
            Kind::Thin | Kind::Foreign => unsupported("an archive of an unsupported format"),
        }
    }

    fn package(&self, path: &Location, package: impl Package) -> Result<Rewritten, Error> {
        let changes = self.members(&package)?;
        let has_changed = !changes.log.files.is_empty();
        Ok(Rewritten {
            content: has_changed
                .then(|| package.finish(&changes))
                .transpose()
                .at(path)?,
            log: changes.log,
        })
    }

    fn compressed(&self, path: &Location, file: &Extent, codec: Codec) -> Result<Rewritten, Error> {
        let decoder = codec.decoder(Window::new(file.clone())).at(path)?;
        let mut rewritten = self.file(path, &self.unpack(path, decoder)?)?;
        if let Some(plain) = rewritten.content.take() {
            let (packed, ()) = self
                .scratch
                .keep_smaller(codec, file.len(), |effort, out| {
                    encode::stream(codec, effort, plain.clone(), plain.len(), out)
                })?;
            if packed.len() > file.len() {
                let text = "it has grown, because it was compressed better than prune can; \
                    compress its content again in the way that it was made";
                rewritten.log.notes.push(Note::new(path.clone(), text));
            }
            rewritten.content = Some(packed.into());
        }
        Ok(rewritten)
    }

    /// Gives random access to the stream of the file at `path`.
    fn unpack(&self, path: &Location, mut plain: impl BufRead) -> Result<Extent, Error> {
        // The plan's offsets are those under the last layer of compression.
        let is_last = Codec::detect(plain.fill_buf().at(path)?).is_none();
        let choice = self.plan.choice(path).filter(|_| is_last);
        let holes = choice.map(|it| it.unread()).unwrap_or_default();
        self.scratch.spool(plain, &holes).at(path)
    }
}
