//! ELF, PE and COFF files, as far as a scan needs them.

use object::read::coff::CoffHeader;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader};
use object::{Endianness, FileKind, LittleEndian, ReadCache, elf, pe};

use super::bundle::{self, Record};
use super::{Fields, Flaw, Parse, code_object};
use crate::extent::Extent;
use crate::inventory::Host;
use crate::limits;

/// The headers that [`Outline::of`] reads lie within this many bytes.
pub(crate) const HEAD: usize = 4096;

/// What the first bytes of a file say about the whole.
#[derive(Default)]
pub(crate) struct Outline {
    pub host: Host,
    /// A file shorter than this is truncated.
    pub least_size: u64,
    pub image_size: Option<u64>,
}

impl Outline {
    pub fn of(head: &[u8]) -> Self {
        let head = &head[..head.len().min(HEAD)];
        let outline = match FileKind::parse(head) {
            _ if code_object::Header::parse(head).err() != Some(Flaw::Stray) => None,
            Ok(FileKind::Elf32) => Some(Self::elf::<elf::FileHeader32<Endianness>>(head)),
            Ok(FileKind::Elf64) => Some(Self::elf::<elf::FileHeader64<Endianness>>(head)),
            Ok(FileKind::Pe32) => Self::pe::<pe::ImageNtHeaders32>(head),
            Ok(FileKind::Pe64) => Self::pe::<pe::ImageNtHeaders64>(head),
            Ok(FileKind::Coff) => Self::coff(head),
            Ok(FileKind::CoffBig) => Some(Self {
                host: Host::Coff,
                ..Self::default()
            }),
            _ => None,
        };
        outline.unwrap_or_default()
    }

    fn elf<Elf: FileHeader<Endian = Endianness>>(head: &[u8]) -> Self {
        let mut outline = Self {
            host: Host::Elf,
            least_size: size_of::<Elf>() as u64,
            image_size: None,
        };
        let Ok((header, endian)) = Elf::parse(head).and_then(|h| Ok((h, h.endian()?))) else {
            return outline;
        };
        if header.e_type(endian) == elf::ET_REL {
            outline.host = Host::ElfObject;
        }
        let segments = header.program_headers(endian, head).unwrap_or_default();
        let loads = || {
            segments
                .iter()
                .filter(|segment| segment.p_type(endian) == elf::PT_LOAD)
        };
        let address = |load: &Elf::ProgramHeader| -> u64 { load.p_vaddr(endian).into() };
        let end = loads()
            .map(|load| address(load).saturating_add(load.p_memsz(endian).into()))
            .max();
        outline.image_size = end
            .zip(loads().map(address).min())
            .map(|(end, start)| end - start);
        // Files of debug information keep the segments of the stripped file, so segments count
        // only where there is no section table.
        let table_size = u64::from(header.e_shnum(endian)) * u64::from(header.e_shentsize(endian));
        outline.least_size = match header.e_shoff(endian).into() {
            0 => (loads().map(|load| load.file_range(endian))).fold(0, |end, (offset, size)| {
                offset.saturating_add(size).max(end)
            }),
            table => table.saturating_add(table_size),
        };
        outline
    }

    fn pe<Pe: ImageNtHeaders>(head: &[u8]) -> Option<Self> {
        let mut offset = pe::ImageDosHeader::parse(head)
            .ok()?
            .nt_headers_offset()
            .into();
        let (headers, _) = Pe::parse(head, &mut offset).ok()?;
        let sections = headers.sections(head, offset);
        let table_size = 40 * u64::from(headers.file_header().number_of_sections.get(LittleEndian));
        Some(Self {
            host: Host::Pe,
            least_size: sections
                .map_or(offset + table_size, |table| table.max_section_file_offset()),
            image_size: Some(headers.optional_header().size_of_image().into()),
        })
    }

    /// COFF has no magic but a machine number, so the first section's name must look right too.
    fn coff(head: &[u8]) -> Option<Self> {
        let fields = Fields::new(head, "the COFF header");
        let is_object = fields.u16(16) == Ok(0) && matches!(head.get(20), Some(b'.' | b'/'));
        let symbols_end = u64::from(fields.u32(8).ok()?) + 18 * u64::from(fields.u32(12).ok()?);
        is_object.then_some(Self {
            host: Host::Coff,
            least_size: symbols_end,
            image_size: None,
        })
    }
}

/// The sections of a `-fgpu-rdc` object, each named for its entry. Offsets are the file's.
pub(crate) fn bundle_sections(file: Extent) -> Parse<Vec<Record>> {
    let cache = &ReadCache::new(file);
    let sections = FileKind::parse(cache).and_then(|kind| match kind {
        FileKind::Elf32 => elf_sections::<elf::FileHeader32<Endianness>>(cache),
        FileKind::Elf64 => elf_sections::<elf::FileHeader64<Endianness>>(cache),
        FileKind::CoffBig => coff_sections::<pe::AnonObjectHeaderBigobj>(cache),
        _ => coff_sections::<pe::ImageFileHeader>(cache),
    });
    let sections = sections
        .map_err(|error| Flaw::Damaged(format!("the object's sections cannot be read: {error}")))?;
    let mut records = Vec::new();
    for (name, range) in sections {
        let Some(id) = name.strip_prefix(bundle::MAGIC) else {
            continue;
        };
        if records.len() as u64 == limits::ENTRIES {
            return Err(Flaw::Damaged(format!(
                "the object has more than {} entries",
                limits::ENTRIES
            )));
        }
        let id = &id[..id.len().min(limits::NAME as usize)];
        let id =
            String::from_utf8_lossy(&id[..memchr::memchr(0, id).unwrap_or(id.len())]).into_owned();
        let (offset, size) = range.unwrap_or_default();
        records.push(Record {
            id,
            offset,
            size,
            end: 0,
        });
    }
    Ok(records)
}

/// The bytes from the start of a section's name on, and its offset and size.
type Section<'a> = (&'a [u8], Option<(u64, u64)>);

/// Templates give an object thousands of sections with long names, so the names are read at once.
fn elf_sections<Elf: FileHeader<Endian = Endianness>>(
    file: &ReadCache<Extent>,
) -> object::Result<Vec<Section<'_>>> {
    let header = Elf::parse(file)?;
    let endian = header.endian()?;
    let table = header.sections(endian, file)?;
    if table.is_empty() {
        return Ok(Vec::new());
    }
    let names = table
        .section(header.section_strings_index(endian, file)?)?
        .data(endian, file)?;
    let name = |section: &Elf::SectionHeader| {
        names
            .get(section.sh_name(endian) as usize..)
            .unwrap_or_default()
    };
    Ok(table
        .iter()
        .map(|section| (name(section), section.file_range(endian)))
        .collect())
}

fn coff_sections<Coff: CoffHeader>(file: &ReadCache<Extent>) -> object::Result<Vec<Section<'_>>> {
    let mut offset = 0;
    let header = Coff::parse(file, &mut offset)?;
    let strings = header.symbols(file)?.strings();
    // The only name that can fail to be read here is one far longer than any entry's.
    let sections = header.sections(file, offset)?.iter().map(|section| {
        let range = section
            .coff_file_range()
            .map(|(offset, size)| (offset.into(), size.into()));
        (section.name(strings).unwrap_or_default(), range)
    });
    Ok(sections.collect())
}

/// The record through which a translation unit registers its bundle with the HIP runtime.
pub(crate) struct Wrapper {
    /// The bundle's address, or 0 where only a relocation holds it.
    pub pointer: u64,
    /// In a file split by kpack, the unit's index.
    pub index: u64,
}

impl Wrapper {
    pub const MAGIC: &[u8] = b"FPIH\x01\0\0\0";
    pub const KPACK_MAGIC: &[u8] = b"HIPK\x01\0\0\0";

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let fields = Fields::new(bytes, "the wrapper");
        let (pointer, index) = (fields.u64(8).ok()?, fields.u64(16).ok()?);
        let most = if bytes.starts_with(Self::MAGIC) {
            0
        } else {
            1 << 24
        };
        (index <= most).then_some(Self { pointer, index })
    }
}
