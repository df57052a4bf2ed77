//! The `.metallib` container: a header, a list of tagged functions, and a bitcode module for each.

use std::fs::File;
use std::os::unix::fs::FileExt;

use sha2::{Digest, Sha256};

const MAGIC: &[u8] = b"MTLB";
const HEADER_BYTES: u64 = 88;
/// The major versions of the container, and of the code in it, that we know.
const CONTAINER_VERSION: u16 = 2;
const CODE_VERSION: u16 = 2;
const KERNEL: u8 = 2;
const MAX_SECTION_BYTES: u64 = 256 << 20;

/// Why a library, or one function of it, cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

type Result<T> = std::result::Result<T, Unreadable>;

fn damaged(part: &str) -> Unreadable {
    Unreadable(format!("the metallib is truncated or corrupt in {part}"))
}

/// The bytes of a library. Of a file, only what is needed is ever read.
#[derive(Debug)]
pub enum Contents {
    /// An open file.
    File(File),
    /// Bytes in memory.
    Bytes(Vec<u8>),
}

impl Contents {
    /// All of the bytes.
    pub fn into_bytes(self) -> std::io::Result<Vec<u8>> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::File(mut file) => {
                let mut bytes = Vec::new();
                std::io::Read::read_to_end(&mut file, &mut bytes).map(|_| bytes)
            }
        }
    }

    fn length(&self) -> u64 {
        match self {
            Self::File(file) => file.metadata().map_or(0, |metadata| metadata.len()),
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }

    fn read(&self, Section { start, length }: Section, part: &str) -> Result<Vec<u8>> {
        let end = start.saturating_add(length);
        if length > MAX_SECTION_BYTES || end > self.length() {
            return Err(damaged(part));
        }
        match self {
            Self::Bytes(bytes) => Ok(bytes[start as usize..end as usize].to_vec()),
            Self::File(file) => {
                let mut bytes = vec![0; length as usize];
                let outcome = file.read_exact_at(&mut bytes, start).map(|()| bytes);
                outcome.map_err(|error| Unreadable(format!("cannot read the metallib: {error}")))
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Section {
    start: u64,
    length: u64,
}

/// One kernel's place in a library.
#[derive(Debug)]
pub struct Function {
    /// What the host calls it.
    pub name: String,
    /// The SHA-256 of its bitcode.
    hash: [u8; 32],
    bitcode: Section,
    /// Where its tags start in the section of public metadata.
    metadata: u64,
    version: [u16; 2],
}

/// An open library, of which only the index has been read.
#[derive(Debug)]
pub struct Metallib {
    contents: Contents,
    kernels: Vec<Function>,
    metadata: Section,
}

impl Metallib {
    /// Reads the index.
    pub fn open(contents: Contents) -> Result<Self> {
        let start = Section {
            start: 0,
            length: HEADER_BYTES.min(contents.length()),
        };
        let header = contents.read(start, "its header")?;
        let Some(fields) = header.strip_prefix(MAGIC) else {
            return Err(Unreadable(
                "this is not a metallib: it does not start with `MTLB`".into(),
            ));
        };
        let (version, length, [list, metadata, _, code]) =
            read_header(Bytes(fields)).ok_or_else(|| damaged("its header"))?;
        if version != CONTAINER_VERSION {
            return Err(Unreadable(format!(
                "the metallib has version {version}, but only version {CONTAINER_VERSION} is known"
            )));
        }
        if length > contents.length() {
            let actual = contents.length();
            return Err(Unreadable(format!(
                "the metallib is truncated: it has {actual} of its {length} bytes"
            )));
        }
        // The list's length leaves out the count that it starts with.
        let length = list.length.saturating_add(4);
        let list = contents.read(Section { length, ..list }, "its list of functions")?;
        Ok(Self {
            kernels: read_kernels(Bytes(&list), code)
                .ok_or_else(|| damaged("its list of functions"))?,
            contents,
            metadata,
        })
    }

    /// Its compute kernels, in its own order.
    pub fn kernels(&self) -> &[Function] {
        &self.kernels
    }

    /// The module of one of its kernels.
    pub fn bitcode(&self, kernel: &Function) -> Result<Vec<u8>> {
        let (name, [major, minor]) = (&kernel.name, kernel.version);
        if major != CODE_VERSION {
            return Err(Unreadable(format!(
                "kernel `{name}` is in AIR {major}.{minor}, but only AIR {CODE_VERSION} is known"
            )));
        }
        let part = format!("kernel `{name}`");
        let bitcode = self.contents.read(kernel.bitcode, &part)?;
        let is_whole = Sha256::digest(&bitcode)[..] == kernel.hash;
        is_whole.then_some(bitcode).ok_or_else(|| damaged(&part))
    }

    /// The name and index of each function constant of each kernel.
    pub fn constants(&self) -> Result<Vec<(String, u32)>> {
        let part = "its function constants";
        let section = self.contents.read(self.metadata, part)?;
        let mut constants = Vec::new();
        for kernel in &self.kernels {
            let record = section
                .get(kernel.metadata as usize..)
                .and_then(|rest| rest.get(4..));
            record
                .and_then(|tags| read_constants(Bytes(tags), &mut constants))
                .ok_or_else(|| damaged(part))?;
        }
        Ok(constants)
    }
}

/// What is left to parse. Numbers are little-endian.
#[derive(Clone, Copy)]
struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn u16(&mut self) -> Option<u16> {
        self.take().map(u16::from_le_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.take().map(u64::from_le_bytes)
    }

    fn text(&mut self) -> Option<String> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        let text = &self.0.split_off(..=length)?[..length];
        Some(String::from_utf8_lossy(text).into_owned())
    }

    /// The tags up to `ENDT`.
    fn tags(&mut self) -> Option<Vec<([u8; 4], Bytes<'a>)>> {
        let mut tags = Vec::new();
        loop {
            let name = self.take()?;
            if name == *b"ENDT" {
                return Some(tags);
            }
            let length = self.u16()?.into();
            tags.push((name, Bytes(self.0.split_off(..length)?)));
        }
    }
}

/// The version, the file's length, and the sections.
fn read_header(mut bytes: Bytes) -> Option<(u16, u64, [Section; 4])> {
    let (_platform, version, _system) = (bytes.u16()?, bytes.u16()?, bytes.take::<8>()?);
    let length = bytes.u64()?;
    let mut section = || {
        let (start, length) = (bytes.u64()?, bytes.u64()?);
        Some(Section { start, length })
    };
    Some((
        version,
        length,
        [section()?, section()?, section()?, section()?],
    ))
}

fn read_kernels(mut list: Bytes, code: Section) -> Option<Vec<Function>> {
    let (mut kernels, mut starts) = (Vec::new(), Vec::new());
    for _ in 0..u32::from_le_bytes(list.take()?) {
        list.take::<4>()?;
        let tags = list.tags()?;
        let tag = |name: &[u8; 4]| tags.iter().find(|tag| tag.0 == *name).map(|tag| tag.1);
        let (mut offsets, mut version) = (tag(b"OFFT")?, tag(b"VERS")?);
        let (metadata, _private, start) = (offsets.u64()?, offsets.u64()?, offsets.u64()?);
        starts.push(start);
        if tag(b"TYPE")?.take() == Some([KERNEL]) {
            kernels.push(Function {
                name: tag(b"NAME")?.text()?,
                hash: tag(b"HASH")?.take()?,
                bitcode: Section {
                    start,
                    length: tag(b"MDSZ").map_or(Some(0), |mut size| size.u64())?,
                },
                metadata,
                version: [version.u16()?, version.u16()?],
            });
        }
    }
    starts.sort_unstable();
    for Function { bitcode, .. } in &mut kernels {
        // Older libraries give no lengths: a module reaches to the next.
        if bitcode.length == 0 {
            let next = starts.get(starts.partition_point(|&start| start <= bitcode.start));
            bitcode.length = next.unwrap_or(&code.length).checked_sub(bitcode.start)?;
        }
        bitcode.start = bitcode.start.checked_add(code.start)?;
    }
    Some(kernels)
}

fn read_constants(mut record: Bytes, constants: &mut Vec<(String, u32)>) -> Option<()> {
    for (_, mut list) in record.tags()?.into_iter().filter(|tag| tag.0 == *b"CNST") {
        for _ in 0..list.u16()? {
            let (name, [_type], index, [_is_required]) =
                (list.text()?, list.take()?, list.u16()?, list.take()?);
            constants.push((name, index.into()));
        }
    }
    Some(())
}
