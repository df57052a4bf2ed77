//! A test's first line: what to run, and for which target and variant.

use anyhow::{Context, Result, bail};
use anymetal_codegen::{Edges, Variant, cpu, ptx};
use anymetal_ir::Binding;
use anymetal_reflect::MathMode;

pub enum Command {
    Pass(Vec<String>),
    After(Vec<String>),
    Refuse,
}

#[derive(Clone, Copy)]
pub enum Target {
    Cpu(cpu::Isa),
    Ptx(ptx::Target),
}

pub struct Header {
    pub command: Command,
    pub target: Target,
    pub lanes: Option<u32>,
    pub math: MathMode,
    /// The words in each buffer, if the interpreter is to run.
    pub interpreted_words: Option<u32>,
    /// All but its fixed sizes, which wait for the kernel's bindings.
    variant: Variant,
    inline_bytes: Vec<(String, u16)>,
}

impl Header {
    pub fn parse(text: &str) -> Result<Self> {
        let line = text.lines().next().and_then(|line| line.split_once("RUN:"));
        let mut words = line
            .context("the first line has no `RUN:`")?
            .1
            .split_whitespace();
        let command = words.next().unwrap_or_default();
        let mut names = || {
            let list = words.next().context("no pass is named")?;
            anyhow::Ok(list.split(',').map(str::to_owned).collect())
        };
        let command = match command {
            "pass" => Command::Pass(names()?),
            "after" => Command::After(names()?),
            "refuse" => Command::Refuse,
            _ => bail!("unknown command `{command}`"),
        };
        let interprets = words.clone().any(|word| word.starts_with("interpret"));
        let mut header = Self {
            command,
            target: Target::Cpu(cpu::Isa::Avx2),
            lanes: None,
            math: MathMode::default(),
            interpreted_words: None,
            variant: Variant {
                group: [if interprets { 4 } else { 64 }, 1, 1],
                edges: Edges::Whole,
                guarded: true,
                overlapping: false,
                large: false,
                alignment: Variant::MAX_ALIGNMENT,
                fixed_sizes: Default::default(),
            },
            inline_bytes: Vec::new(),
        };
        for option in words {
            (header.set(option)).with_context(|| format!("in the option `{option}`"))?;
        }
        if interprets {
            (header.interpreted_words).get_or_insert(header.variant.threads());
        }
        Ok(header)
    }

    fn set(&mut self, option: &str) -> Result<()> {
        let variant = &mut self.variant;
        match option.split_once('=').unwrap_or((option, "")) {
            ("target", name) => self.target = Target::named(name).context("unknown target")?,
            ("lanes", count) => self.lanes = Some(count.parse()?),
            ("group", sizes) => {
                for (size, text) in variant.group.iter_mut().zip(sizes.split('x')) {
                    *size = text.parse()?;
                }
            }
            ("edges", "masked") => variant.edges = Edges::Masked,
            ("edges", "repacked") => variant.edges = Edges::Repacked,
            ("unguarded", "") => variant.guarded = false,
            ("overlapping", "") => variant.overlapping = true,
            ("large", "") => variant.large = true,
            ("alignment", bytes) => variant.alignment = bytes.parse()?,
            ("bytes", binding) => {
                let (name, size) = binding.split_once(':').context("expected NAME:N")?;
                self.inline_bytes.push((name.to_owned(), size.parse()?));
            }
            ("math", mode) => self.math = mode.parse()?,
            ("interpret", "") => {}
            ("interpret", words) => self.interpreted_words = Some(words.parse()?),
            _ => bail!("unknown option"),
        }
        Ok(())
    }

    pub fn variant(&self, bindings: &[Binding]) -> Variant {
        let fixed_size = |binding: &Binding| {
            let found = (self.inline_bytes.iter()).find(|(name, _)| *name == binding.name);
            found.map(|&(_, size)| size)
        };
        Variant {
            fixed_sizes: bindings.iter().map(fixed_size).collect(),
            ..self.variant.clone()
        }
    }
}

impl Target {
    fn named(name: &str) -> Option<Self> {
        let isa = cpu::Isa::ALL.into_iter().find(|isa| isa.name() == name);
        let gpu = ptx::Target::ALL.into_iter().find(|gpu| gpu.name() == name);
        isa.map(Self::Cpu).or(gpu.map(Self::Ptx))
    }
}
